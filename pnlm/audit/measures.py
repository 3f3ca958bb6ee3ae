"""This table says what each of the audit's measures is called, what it asks, and what a faithful model gives."""

from dataclasses import dataclass
from typing import Literal

from pnlm.common.phrasing import fixed

TOP_K = 3


@dataclass(frozen=True)
class Measure:
    """A measure says how one of the audit's numbers is named, shown and judged."""

    key: str
    title: str
    question: str
    ideal: str
    form: Literal["share", "number", "count"] = "share"
    passes: tuple[float, float] | None = None  # the range that a faithful model must lie in, if there is one

    def holds(self, value: float) -> bool | None:
        """Say whether a faithful model may have this value, or return None if the measure sets no bounds."""
        return None if self.passes is None else self.passes[0] <= value <= self.passes[1]

    def show(self, value: float) -> str:
        """Write the value for a reader."""
        if self.form == "share" and (0 < value < 0.0005 or 0.9995 <= value < 1):  # it would read as none, or all
            return "<0.1%" if value < 0.5 else ">99.9%"
        return fixed(value, {"share": ".1%", "number": ".3f", "count": ",.0f"}[self.form])


MEASURES = (
    Measure(
        "gap_max", "Largest gap", "How far is a prototype from its caption, encoded afresh?", "0", "number", (0, 1e-3)
    ),
    Measure(
        "negative_weights",
        "Negative weights",
        "How many weights let being unlike a text count as evidence?",
        "0",
        "count",
        (0, 0),
    ),
    Measure(
        "replay_agreement",
        "Replay: same answer",
        "Rebuilt from only its captions and weights, how often does the model answer the same?",
        "100%",
        passes=(0.999, 1),
    ),
    Measure(
        "replay_distance",
        "Replay: distance",
        "And how far do its probabilities move (total variation)?",
        "0",
        "number",
        (0, 1e-3),
    ),
    Measure("top_match", "Top match", "How often is the nearest prototype also the one that contributes most?", "–"),
    Measure(
        "violations_by_distance",
        "Violations, by distance",
        "How often does taking away the nearest prototype make the answer more likely? FR drops this ranking.",
        "0%",
    ),
    Measure(
        "violations_by_contribution",
        "Violations, by contribution",
        "The same, for the prototype that contributes most.",
        "0%",
        passes=(0, 0),
    ),
    Measure(
        "comprehensiveness",
        "Comprehensiveness",
        "How far does the answer's probability fall without the top three? In a vote, the next three step in.",
        "high",
        "number",
    ),
    Measure(
        "sufficiency",
        "Sufficiency",
        "How far does it fall with only the top three? Below 0, it rises.",
        "0 or below",
        "number",
    ),
    Measure("top3_share", "Top-3 share", "How much of the answer's score do the top three give?", "high"),
    Measure("largest_share", "Largest share", "What part of all texts does the busiest prototype lead?", "low"),
    Measure("label_agreement", "Label agreement", "How often does the top caption carry the predicted label?", "100%"),
    Measure(
        "relevance",
        "Relevance",
        "How alike are a text and its top caption, to a second encoder (cosine)?",
        "high",
        "number",
    ),
    Measure(
        "relevance_random", "Relevance by chance", "The same, for a random training text of that class.", "–", "number"
    ),
)
