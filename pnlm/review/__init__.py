"""Reading a model's own rows, finding the wrong labels, and correcting them."""

from pnlm.review.export import review_frame

__all__ = ["review_frame"]
