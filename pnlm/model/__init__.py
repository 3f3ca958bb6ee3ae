"""A trained model: its calls, its map, its file, and the library of saved ones."""
