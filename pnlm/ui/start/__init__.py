"""Holds the parts of the Start page."""
