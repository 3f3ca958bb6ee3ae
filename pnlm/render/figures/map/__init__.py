"""The map of prototype space: what is on it, where, and its figures."""
