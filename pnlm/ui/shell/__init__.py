"""What every page shares: the menu, the sidebar, and what a visitor has chosen."""
