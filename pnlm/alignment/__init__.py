"""Faithful Alignment: the five stages of a model, from `trained` to `refit`."""
