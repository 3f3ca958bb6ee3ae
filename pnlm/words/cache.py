from pnlm.words.leaderboard import CACHED_ROWS, SHIPPED, cache_leaderboard, cached_leaderboard  # noqa: F401
