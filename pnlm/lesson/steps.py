"""The lesson's steps: one idea, one question and one picture each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from pnlm.audit import changed_by_fa
from pnlm.common.phrasing import change, counted, signed
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText, encoded_test_row
from pnlm.explain.examples import opening_row, plain_row
from pnlm.explain.explanation import Evidence, Explanation, explain
from pnlm.explain.wording import vote_sentence
from pnlm.lesson.toy import ARCH, NAMES, Toy
from pnlm.model.model import Model
from pnlm.render.figures.browser import BrowserFigure
from pnlm.render.figures.map.figure import map_figure
from pnlm.render.figures.map.scene import map_scene
from pnlm.render.figures.scores import scores_figure
from pnlm.render.figures.weights_scene import weights_panels
from pnlm.render.html import fragment
from pnlm.render.html.reasons import NEGATIVE_SCORES, caption_of, whole_points

CHOICES = 3
MOST_BARS = 18  # of each sign
Picture = Sequence[str | go.Figure | BrowserFigure]  # HTML and figures, from the top down


@dataclass(frozen=True)
class Step:
    """One screen of the lesson. Its picture changes from `before` to `after` when the student has answered."""

    title: str
    idea: str
    question: str
    options: Sequence[str]
    answer: str
    reason: str
    before: Picture
    after: Picture
    invitation: str = ""  # what to try in the revealed picture; a worksheet leaves it out


def by_example(model: Model) -> Step:
    encoded, found = _example(model, plain_row(model))
    labels = _likeliest(found)
    nearest = (
        next((item for item in found.by_distance if label in model.classes_of(item.id)), None) for label in labels
    )
    cards = list({item.id: item for item in nearest if item}.values())
    answer = fragment("answer", model.labels, explanation=found, most=CHOICES)
    return Step(
        "A model that reasons by example",
        f"This model has learned {counted(len(model.head), 'example')}, called prototypes. To classify a text, it "
        "measures how far the text is from each one. Here is a text, and the nearest prototype of each likely class.",
        f"Which class will the model {'be surest of' if model.corpus.multi_label else 'choose'}?",
        labels,
        found.label,
        f"It gives {found.label} {found.probabilities[found.label]:.0%}. {wording.probability_note(model.arch)} "
        f"The nearest prototype of all is {caption_of(found.by_distance[0])}, "
        f"at a distance of {found.by_distance[0].distance:.3f}. "
        "“This text is like that one” is the explanation that such a model offers.",
        [_input_text(encoded), _cards(model, cards, ())],
        [_input_text(encoded), _cards(model, cards, ("distance",)), answer],
    )


def nearest_or_strongest(model: Model) -> Step:
    encoded, found = _example(model, opening_row(model))
    nearest, strongest = found.by_distance[0], (found.by_contribution or found.by_distance)[0]
    others = [item for item in found.by_distance if item.id != strongest.id][: CHOICES - 1]
    cards = sorted([strongest, *others], key=lambda item: item.distance)
    outcome = (
        "Here the nearest is also the strongest. With other weights it need not be, as the next step shows."
        if nearest.id == strongest.id
        else f"{nearest.name} is nearer, but {_part(nearest)}. Showing it as the reason is the first flaw."
    )
    return Step(
        "Is the nearest the most influential?",
        "Each prototype also has a weight for each class. Its part in that class's score is its contribution. "
        + wording.rule(model.arch),
        f"Which one counts most towards {found.label}?",
        [item.name for item in cards],
        strongest.name,
        f"{strongest.name} {_part(strongest)}. {NEGATIVE_SCORES if strongest.similarity < 0 else ''} {outcome}",
        [_input_text(encoded), _cards(model, cards, ("distance",))],
        [_input_text(encoded), _cards(model, cards, ("distance", "contribution"))],
    )


def toy(model: Model) -> Step:
    start = Toy()
    nearest, strongest = start.by_distance[0], start.by_contribution[0]
    return Step(
        "Make the two rankings part",
        f"A toy model with three prototypes. Each gives its weight ÷ (its distance + {ARCH.epsilon:g}).",
        "Which prototype gives the most?",
        NAMES,
        strongest,
        f"{nearest} is nearest, and gives {start.working(nearest)}. But {strongest} gives {start.working(strongest)}.",
        [start.figure(revealed=False)],
        [start.figure(revealed=True)],
        "Now drag the text, and slide the weights. When do the two rankings agree?",
    )


def negative_weights(model: Model) -> Step:
    encoded, found = _example(model, opening_row(model))
    item = min(found.by_distance, key=lambda item: item.weight)
    order = sorted(found.by_distance, key=lambda item: item.contribution)
    columns = sorted({shown.id for shown in (item, *order[:MOST_BARS], *order[-MOST_BARS:])})
    rows = list(map(model.labels.index, _likeliest(found)))
    options = ["It raises the score", "Nothing", "It lowers the score"]
    negative = int((model.head.weights < 0).sum())
    moral = (
        f"Of this model's {model.head.weights.numel():,} weights, {negative:,} are negative. So a class can win "
        "just because less counts against it, which no list of supporting examples would tell you."
        if negative
        else "This model has no negative weight. In one that has, a class can win just because less counts against it."
    )
    return Step(
        "Can an example count against?",
        "An explanation by example lists what speaks for the answer. But nothing says that a weight must be positive, "
        "and in many models every prototype has a say in every class's score.",
        f"What does {item.name} do to the score of {found.label}?",
        options,
        options[1 - (item.contribution > 0) + (item.contribution < 0)],
        f"Towards {found.label}, it {_part(item)}. {moral} Each column of the picture is a prototype, with its "
        "weights above its contribution.",
        [_input_text(encoded), _cards(model, [item], ("distance",))],
        [_input_text(encoded), weights_panels({"as trained": model}, rows, columns, encoded, found.label, "", item.id)],
    )


def captions(model: Model) -> Step:
    gaps = model.head.gaps
    apart = int(gaps.count_nonzero())
    options = ["All of them", "Some", "None"]
    return Step(
        "Is the caption the prototype?",
        "On this map, each small mark is a training text, and each star a prototype. To the model, a prototype is a "
        "list of numbers. The sentence that you have been shown for it is its caption: the nearest training text.",
        f"How many of the {len(gaps):,} prototypes are exactly their caption?",
        options,
        options[(apart > 0) + (apart == len(gaps))],
        f"{apart:,} of the {len(gaps):,} lie apart from their captions, by {gaps[gaps > 0].mean():.2f} on average. "
        "A line joins each to its caption. "
        "The model decides with the stars, and explains with texts that it doesn't use. That is the second flaw."
        if apart
        else "This model's prototypes are texts. In most models they aren't, and captions play no part.",
        [map_figure(map_scene(model, lines=False, move=False))],
        [map_figure(map_scene(model, move=False))],
    )


def cure(model: Model) -> Step:
    changed, rows = len(changed_by_fa(model)), len(model.corpus.test)
    moves = bool(model.head.gaps.any())
    options = ["None", "Up to a quarter", "More than a quarter"]
    cured = model.heads["fa"]
    return Step(
        "The cure: Faithful Alignment",
        "Move each prototype onto its caption. Set each negative weight to zero. Rank by contribution. Now what "
        "the reader is shown is what the model uses. But is it still the same model?",
        f"How many of its {rows:,} test answers change?",
        options,
        options[(changed > 0) + (changed > rows / 4)],
        f"{changed:,} of {rows:,} change. The widest gap is now {cured.gaps.max():.0f}, with "
        f"{counted(int((cured.weights < 0).sum()), 'negative weight')}."
        + ("" if moves else " The prototypes were on their captions already."),
        [map_figure(map_scene(model, move=False))],
        [map_figure(map_scene(model))],
        "Press “After FP” to watch the move." if moves else "",
    )


def cost(model: Model) -> Step:
    trained, aligned, refit = (model.at(stage).test_score() for stage in ("trained", "fa", "refit"))
    options = ["It falls by over a point", "It stays within a point", "It rises by over a point"]
    chance = {"Always the commonest class": model.record.baselines["majority"].main(model.corpus.multi_label)}
    scores = {"As trained": trained, "Faithfully aligned": aligned, "Aligned, then refitted": refit}
    distinct = model.heads["fa"].distinct_captions
    remedy = (
        "Each prototype has a caption of its own. With the weights learned again"
        if distinct == len(model.head)
        else f"The {len(model.head):,} prototypes now share {counted(distinct, 'caption')}. With a text of its own "
        "for each, and the weights learned again"
    )
    return Step(
        "What does the truth cost?",
        "Training made the model as accurate as it could. Alignment comes afterwards, and changes whatever isn't "
        "faithful, without asking what that does to the answers.",
        f"What happens to its {model.score_name}?",
        options,
        options[(aligned >= trained - 0.01) + (aligned > trained + 0.01)],
        f"It {change(trained, aligned)}. "
        + (
            "This model had nothing to mend."
            if len(model.distinct_stages()) == 1
            else f"{remedy}, it is {refit:.1%}, and faithful."
        ),
        [scores_figure({"As trained": trained}, chance, model.score_name)],
        [scores_figure(scores, chance, model.score_name)],
    )


def by_construction(model: Model, earlier: Model | None = None) -> Step:
    """`model` must be one that votes. The `earlier` one is set beside it, if both have the same test texts."""
    cured = [earlier.at("refit")] if earlier and earlier.corpus.test.texts == model.corpus.test.texts else []
    row = plain_row(model, *cured)
    encoded, found = _example(model, row, CHOICES)
    votes = whole_points(found)
    few = "" if found.rest else " Only three examples of each class count."
    cards = sorted(votes, key=lambda item: item.id)

    def column(shown: Model, title: str, items: Sequence[Evidence], *numbers: str) -> tuple[object, ...]:
        return title, f"Its top examples. Test {shown.score_name}: {shown.test_score():.1%}", items, numbers

    columns = [
        column(other, f"{other.arch.title}, cured", _example(other, row, CHOICES)[1].by_contribution) for other in cured
    ]
    columns.append(column(model, model.arch.title, votes, "points"))
    return Step(
        "A model that needs no cure",
        f"In {model.arch.title}, every prototype is a real text from the start, and votes only for its own class. "
        "The more it is like the text, the more points of the probability it gives." + few,
        f"Which example gives {found.label} the most points?",
        [item.name for item in cards],
        votes[0].name,
        f"{vote_sentence(found)} That is the whole calculation."
        + " Both explanations are true. Which would you rather be given?" * len(cured),
        [_input_text(encoded), _cards(model, cards, ())],
        [_input_text(encoded), fragment("model_columns", model.labels, columns=columns)],
    )


STEPS: tuple[Callable[[Model], Step], ...] = (
    by_example,
    nearest_or_strongest,
    toy,
    negative_weights,
    captions,
    cure,
    cost,
    by_construction,
)


def _example(model: Model, row: int, top_k: int | None = None) -> tuple[EncodedText, Explanation]:
    """By default, with every prototype in its rankings."""
    encoded = encoded_test_row(model, row)
    return encoded, explain(model, encoded, top_k=top_k or len(model.head))


def _likeliest(found: Explanation) -> list[str]:
    """A few classes, the answer among them, in the model's own order."""
    top = sorted(found.probabilities, key=lambda label: (label != found.label, -found.probabilities[label]))[:CHOICES]
    return [label for label in found.probabilities if label in top]


def _part(item: Evidence) -> str:
    if not item.weight:
        return "has no weight, and takes no part"
    return f"has the weight {signed(item.weight)}, and gives {signed(item.contribution)}"


def _input_text(encoded: EncodedText) -> str:
    return fragment("input_text", (), text=encoded.text, title="The text")


def _cards(model: Model, items: Sequence[Evidence], numbers: Sequence[str]) -> str:
    return fragment("stack", model.labels, items=items, numbers=numbers, numbered=False)
