"""The Words page, and the highlights on Explain."""
