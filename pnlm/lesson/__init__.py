"""Builds the guided lesson. Every number and example in it is worked out from a model."""
