"""A blind study asks people to judge explanations. This package draws its items, and keeps and sums up the answers."""
