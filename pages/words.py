"""Words shows which words mattered by each method, and whether removing them bears that out."""

from pnlm.ui.shell.page import page
from pnlm.ui.widgets import tabs, title_row
from pnlm.ui.widgets.prediction import stage_switches
from pnlm.ui.words import leaderboard, one_text, stepper

with page("words") as visit:
    with title_row("Which words mattered, and is that true?"):
        stage_switches(visit)
    tabs({"This text": lambda visit: one_text(visit, stepper(visit)), "Leaderboard": leaderboard}, "words_tab", visit)
