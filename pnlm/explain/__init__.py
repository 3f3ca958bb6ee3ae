"""What a model says of texts: explanations, predictions for a table, and examples worth showing."""
