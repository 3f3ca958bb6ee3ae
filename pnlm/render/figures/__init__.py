"""Each function in this package takes plain data, and returns a figure."""
