"""This package draws the Review page, with one module for each tab."""
