"""Blind annotation studies: drawing their items, keeping the answers, and summing them up."""
