"""PNLM Explorer. Start it with `streamlit run app.py`."""

from pnlm.ui.navigation import navigation

navigation().run()
