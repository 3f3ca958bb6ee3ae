"""The parts of the Annotate page: the annotator's screens, and the host's."""
