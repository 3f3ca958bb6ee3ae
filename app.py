"""PNLM Explorer. Start it with `streamlit run app.py`."""

from pnlm.ui.shell.navigation import navigation

navigation().run()
