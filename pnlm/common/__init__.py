"""What every other package uses: errors, limits, paths, progress, and how numbers are worded."""
