"""Every other package builds on this one, which holds errors, limits, paths, progress, phrasing and statistics."""
