"""Attributes an answer to words, and checks that with the faithfulness violation test of Liu et al. (2022)."""

from pnlm.words.leaderboard import Leaderboard, Verdict, judge, make_leaderboard
from pnlm.words.methods import FACTORS, METHODS, Method
from pnlm.words.probe import REMOVALS, Probe
