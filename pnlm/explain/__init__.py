"""This package gives what a model says of texts: explanations, predictions, scores, and examples worth showing."""
