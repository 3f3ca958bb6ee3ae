"""Prototypes can be removed, swapped and written, and each edit reports what it does to the model."""
