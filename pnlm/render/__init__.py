"""Figures, HTML and the palette. Nothing here knows of Streamlit."""
