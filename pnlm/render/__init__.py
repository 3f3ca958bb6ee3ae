"""This package draws figures and HTML from plain data. It knows nothing of models, or of Streamlit."""
