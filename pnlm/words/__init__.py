"""Which words mattered: attribution methods, and the faithfulness violation test of Liu et al. (2022)."""

from pnlm.words.leaderboard import Leaderboard, make_leaderboard
from pnlm.words.methods import FACTORS, METHODS, Method
from pnlm.words.probe import REMOVALS, Probe
from pnlm.words.violations import Verdict, judge
