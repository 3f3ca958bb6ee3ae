"""This package holds the trained model, its map, its file, and the library of saved models."""
