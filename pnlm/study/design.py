"""A study's items are drawn from the test texts of a model, each with one explanation or two."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from pnlm.alignment import stages_title
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text, parts
from pnlm.explain import wording
from pnlm.explain.encoded import encode_text, encoded_test_row
from pnlm.explain.explanation import Evidence, explain
from pnlm.model.model import TrainedModel
from pnlm.study.records import Design, Example, Item, Side, Task

RANKINGS = {"distance": "by distance", "contribution": "by contribution"}
MOST_ITEMS, MOST_CAPTIONS = 500, 5
TRIES_AT_LEAST, TRIES_PER_ITEM = 200, 20  # so that two sides that never differ don't take a whole test set to find out
SPARE_PROTOTYPES = 10  # for each caption wanted, since prototypes can share one


@dataclass(frozen=True)
class Explainer:
    """An explainer is a model at a stage, with the ranking of prototypes that explains it."""

    name: str
    model: TrainedModel
    ranking: str

    @property
    def relation(self) -> str:
        return "similar to" if self.ranking == "distance" else wording.relation(self.model.arch)

    @property
    def test_rows(self) -> dict[Text, int]:
        return self.model.corpus.test.row_of

    def explanation_of(self, text: Text, captions: int) -> tuple[str, list[Evidence]]:
        """Return the top label and its first captions. None comes twice, which would betray a projected model."""
        row = self.test_rows.get(text)
        encoded = encode_text(self.model, text) if row is None else encoded_test_row(self.model, row)
        found = explain(self.model, encoded, top_k=captions * SPARE_PROTOTYPES)
        distinct: dict[Text, Evidence] = {}
        for evidence in found[f"by_{self.ranking}"]:
            distinct.setdefault(evidence.caption, evidence)
        return found.label, list(distinct.values())[:captions]


@dataclass(frozen=True)
class Draft:
    """A draft is a study that is drawn but not yet stored."""

    design: Design
    items: tuple[Item, ...]


def draw(
    task: Task,
    sources: Sequence[Explainer],
    size: int = 20,
    captions: int = 3,
    seed: int = 0,
    on_progress: OnProgress = silent,
) -> Draft:
    """Draw up to `size` items from the first source's test texts, in a random order."""
    _check(task, sources, size, captions)
    texts = list(sources[0].test_rows)
    random.Random(seed).shuffle(texts)
    # A mark that only one side can carry would name that side.
    mark_written = len({_written_captions(source.model) for source in sources}) == 1
    items: list[Item] = []
    identical = disagreeing = 0
    for text in texts[: TRIES_AT_LEAST + TRIES_PER_ITEM * size]:
        labels, rankings = zip(*(source.explanation_of(text, captions) for source in sources), strict=True)
        shown = min(map(len, rankings))  # a shorter list would be the one by contribution
        sides = tuple(tuple(_example(found, task, mark_written) for found in ranked[:shown]) for ranked in rankings)
        if len(set(labels)) > 1:
            disagreeing += 1
        elif len(set(sides)) < len(sides):
            identical += 1
        elif shown:
            items.append(Item(text, labels[0], sides))
        on_progress(Progress("Drawing the texts", len(items) / size))
        if len(items) == size:
            break
    corpus = sources[0].model.corpus
    design = Design(
        task.name,
        tuple(Side(source.name, source.model.stage, source.ranking) for source in sources),
        corpus.labels,
        any(source.model.corpus.multi_label for source in sources),
        tuple(sorted({source.relation for source in sources}, reverse=True)),
        seed,
        identical,
        disagreeing,
    )
    if not items:
        raise PnlmError(f"No text is left to ask about. {left_out(design)} Choose another stage, ranking or model.")
    return Draft(design, tuple(items))


def left_out(design: Design) -> str:
    """Return a sentence that says how many texts were left out of a study, and why."""
    reasons = [
        f"{counted(count, 'text')} where {reason}"
        for count, reason in (
            (design.identical, "both sides show the same captions"),
            (design.disagreeing, "the two predictions differ"),
        )
        if count
    ]
    return f"Left out: {', and '.join(reasons)}." if reasons else "No text was left out."


def side_titles(design: Design, in_full: bool = False) -> list[str]:
    """Name each side by what sets it apart from the other."""
    facts = [(side.model, stages_title((side.stage,)), RANKINGS[side.ranking]) for side in design.sides]
    telling = [in_full or len(facts) == 1 or len(set(values)) > 1 for values in zip(*facts, strict=True)]
    return [", ".join(fact for fact, tells in zip(row, telling, strict=True) if tells) for row in facts]


def _example(evidence: Evidence, task: Task, mark_written: bool) -> Example:
    classes = evidence.text_label
    labels = (classes,) if isinstance(classes, str) else tuple(classes)
    return Example(evidence.caption, labels if task.shows_classes else (), evidence.written and mark_written)


def _written_captions(model: TrainedModel) -> frozenset[tuple[str, ...]]:
    return frozenset(parts(caption.text) for caption in model.head.captions if caption.written)


def _check(task: Task, sources: Sequence[Explainer], size: int, captions: int) -> None:
    if len(sources) != task.sides:
        raise PnlmError(f"To {task.name}, give {counted(task.sides, 'explanation')}, not {len(sources)}.")
    if not (1 <= size <= MOST_ITEMS and 1 <= captions <= MOST_CAPTIONS):
        raise PnlmError(f"Ask for 1 to {MOST_ITEMS} texts, with 1 to {MOST_CAPTIONS} captions each.")
    first = sources[0]
    for other in sources[1:]:
        if first.model.corpus.paired != other.model.corpus.paired:
            raise PnlmError("One model reads pairs and the other single texts. Choose two that read the same kind.")
        if not set(first.model.labels) & set(other.model.labels):
            raise PnlmError("The two models have no class in common. Choose two that were trained for the same task.")
        if (first.name, first.ranking) == (other.name, other.ranking) and first.model.head.same_as(other.model.head):
            raise PnlmError("Both sides are the same model, ranked the same way. Change a stage, ranking or model.")
