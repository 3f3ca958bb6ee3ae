"""This package finds the wrong labels among a model's own rows, and keeps the reviewers' corrections."""

from pnlm.review.table import review_frame

__all__ = ["review_frame"]
