"""Removing, swapping and writing prototypes, and what each edit does to the model."""
