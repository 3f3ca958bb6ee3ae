"""These limits bound what users give us. An environment variable can raise each one."""

import os
from dataclasses import dataclass

from pnlm.common.errors import PnlmError

MEGABYTE = 1024 * 1024


@dataclass(frozen=True)
class Limit:
    """A limit has a default, which the environment variable of its name overrules."""

    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        setting = os.environ.get(self.variable, "").strip()
        if not setting:
            return self.default
        if not setting.isdecimal():
            raise PnlmError(f"{self.variable} is '{setting}'. Set it to a whole number of {self.unit}.")
        return int(setting)

    def check(self, amount: float, what: str) -> None:
        """Refuse an `amount`, in this limit's unit, that is past the limit."""
        if amount > self.value:
            raise PnlmError(
                f"{what} is past the limit of {self.value:,} {self.unit}. "
                f"Use less, or raise the limit with the variable {self.variable}."
            )


DATA_FILE = Limit("PNLM_MAX_FILE_MB", 200, "MB")
DATA_UNPACKED = Limit("PNLM_MAX_UNPACKED_MB", 1024, "MB")
ROWS = Limit("PNLM_MAX_ROWS", 500_000, "rows")
CELL = Limit("PNLM_MAX_CELL_CHARS", 5_000_000, "characters")
COLUMNS = Limit("PNLM_MAX_COLUMNS", 20_000, "columns")
CLASSES = Limit("PNLM_MAX_CLASSES", 500, "classes")
PROTOTYPES = Limit("PNLM_MAX_PROTOTYPES", 10_000, "prototypes")
TYPED_TEXT = Limit("PNLM_MAX_TEXT_CHARS", 20_000, "characters")
UNLABELLED = Limit("PNLM_MAX_UNLABELLED", 20_000, "rows")
GUEST_DECISIONS = Limit("PNLM_MAX_GUEST_DECISIONS", 20_000, "decisions by guests")
WORDS_TOKENS = Limit("PNLM_MAX_WORDS_TOKENS", 128, "tokens")
MODEL_UNPACKED = Limit("PNLM_MAX_MODEL_MB", 2048, "MB")
CACHE = Limit("PNLM_MAX_CACHE_MB", 20 * 1024, "MB")
