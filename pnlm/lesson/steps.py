"""The lesson's steps: one idea, one question and one picture each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import plotly.graph_objects as go

from pnlm.audit import changed_by_fa
from pnlm.examples import plain_row, telling_rows
from pnlm.explanation import Evidence, Explanation, Reading, explain, explained_weights, read_test_row, vote_sentence
from pnlm.figures import scenes
from pnlm.figures.scores import scores_figure
from pnlm.figures.text_map import Marks, map_figure, move_figure
from pnlm.lesson.toy import NAMES, Toy
from pnlm.model import Model
from pnlm.phrasing import change, counted, signed
from pnlm.reports import fragment

CHOICES = 3
Picture = Sequence[str | go.Figure]  # HTML and figures, from the top down


@dataclass(frozen=True)
class Step:
    title: str
    idea: str
    question: str
    options: Sequence[str]
    answer: str
    reason: str
    before: Picture
    after: Picture
    has_toy: bool = False  # once revealed, the picture is the toy that the student moves


def by_example(model: Model) -> Step:
    reading, found = _example(model, plain_row(model))
    likeliest = sorted(model.labels, key=lambda label: (label != found.label, -found.probabilities[label]))[:CHOICES]
    labels = [label for label in model.labels if label in likeliest]
    nearest = [next((i for i in found.by_distance if label in model.classes_of(i.id)), None) for label in labels]
    cards = list({item.id: item for item in nearest if item}.values())
    return Step(
        "A model that reasons by example",
        f"This model has learned {counted(len(model.head), 'example')}, called prototypes. To classify a text, it "
        "measures how far the text is from each one. Here is a text, and the nearest prototype of each likely class.",
        "Which class will the model choose?",
        labels,
        found.label,
        f"It gives {found.label} {found.probabilities[found.label]:.0%}. The nearest prototype of all is "
        f"{found.by_distance[0].name}, at a distance of {found.by_distance[0].distance:.3f}. "
        "“This text is like that one” is the explanation that such a model offers.",
        [_specimen(reading), _cards(model, cards, ())],
        [
            _specimen(reading),
            _cards(model, cards, ("distance",)),
            fragment("answer", model.labels, explanation=found, most=CHOICES),
        ],
    )


def nearest_or_strongest(model: Model) -> Step:
    reading, found = _example(model, telling_rows(model)[0])
    nearest, strongest = found.by_distance[0], (found.by_contribution or found.by_distance)[0]
    others = [item for item in found.by_distance if item.id != strongest.id][: CHOICES - 1]
    cards = sorted([strongest, *others], key=lambda item: item.distance)
    outcome = (
        "Here the nearest is also the strongest. With other weights it need not be, as the next step shows."
        if nearest.id == strongest.id
        else f"{nearest.name} is nearer, but has the weight {signed(nearest.weight)} and gives only "
        f"{signed(nearest.contribution)}. Showing the nearest prototype as the reason is the first flaw."
    )
    return Step(
        "Is the nearest the most influential?",
        "Each prototype also has a weight for each class. Its part in that class's score is its contribution. "
        + model.arch.rule,
        f"Which one counts most towards {found.label}?",
        [item.name for item in cards],
        strongest.name,
        f"{strongest.name} has the weight {signed(strongest.weight)}, and gives "
        f"{signed(strongest.contribution)}. {outcome}",
        [_specimen(reading), _cards(model, cards, ("distance",))],
        [_specimen(reading), _cards(model, cards, ("distance", "weight", "contribution"))],
    )


def toy(model: Model) -> Step:
    start = Toy()
    nearest, strongest = start.by_distance[0], start.by_contribution[0]
    return Step(
        "Make the two rankings part",
        "A toy model with three prototypes. In it, a contribution is about the weight divided by the distance.",
        "Which prototype gives the most?",
        NAMES,
        strongest,
        f"{nearest} was nearest, but {strongest} gave the most, {signed(max(start.contributions))}. Now move the "
        "text and the weights. When do the two rankings agree?",
        [start.figure(revealed=False)],
        [],
        has_toy=True,
    )


def negative_weights(model: Model) -> Step:
    reading, found = _example(model, telling_rows(model)[0])
    weights = explained_weights(model, found.label)
    item = next(item for item in found.by_distance if item.id == int(weights.argmin()))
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
        f"Its weight towards {found.label} is {signed(item.weight)}, so it gives {signed(item.contribution)}. {moral}",
        [_specimen(reading), _cards(model, [item], ("distance",))],
        [
            _specimen(reading),
            _cards(model, [item], ("distance", "weight", "contribution")),
            *scenes.contribution_scenes([model], reading, found.label, 250),
        ],
    )


def captions(model: Model) -> Step:
    gaps, cloud, stars = model.head.gaps, scenes.cloud(model), scenes.stars(model)
    apart = int(gaps.count_nonzero())
    options = ["All of them", "Some", "None"]
    return Step(
        "Is the caption the prototype?",
        "On this map, each small mark is a training text, and each star a prototype. To the model, a prototype is a "
        "list of numbers. The sentence that you have been shown for it is its caption: the nearest training text.",
        f"How many of the {len(gaps):,} prototypes are exactly their caption?",
        options,
        options[(apart > 0) + (apart == len(gaps))],
        f"Of these, {apart:,} lie apart from their captions, by {gaps[gaps > 0].mean():.2f} on average; "
        "the lines show the way. "
        "The model decides with the stars, and explains with texts that it doesn't use. That is the second flaw."
        if apart
        else "This model's prototypes are texts. In most models they aren't, and captions play no part.",
        [map_figure(cloud, replace(stars, caption_spots=stars.spots), Marks(), height=480)],
        [map_figure(cloud, stars, Marks(), height=480)],
    )


def cure(model: Model) -> Step:
    changed, rows = len(changed_by_fa(model)), len(model.corpus.test)
    moves = bool(model.head.gaps.any())
    options = ["None", "Up to a quarter", "More than a quarter"]
    cloud, stars, cured = scenes.cloud(model), scenes.stars(model), model.heads["fa"]
    return Step(
        "The cure: Faithful Alignment",
        "Move each prototype onto its caption. Set each negative weight to zero. Rank by contribution. Now what "
        "the reader is shown is what the model uses. But is it still the same model?",
        f"How many of its {rows:,} test answers change?",
        options,
        options[(changed > 0) + (changed > rows / 4)],
        f"{changed:,} of {rows:,} change. The widest gap is now {cured.gaps.max():.0f}, with "
        f"{counted(int((cured.weights < 0).sum()), 'negative weight')}. "
        + ("Press Play to watch the move." if moves else "This model was faithful already, so nothing had to move."),
        [map_figure(cloud, stars, Marks(), height=480)],
        [move_figure(cloud, stars, height=480) if moves else map_figure(cloud, stars, Marks(), height=480)],
    )


def cost(model: Model) -> Step:
    trained, aligned, refit = (model.at(stage).test_score() for stage in ("trained", "fa", "refit"))
    options = ["It falls by over a point", "It stays within a point", "It rises by over a point"]
    chance = {"Always the commonest class": model.record.baselines["majority"].main(model.corpus.multi_label)}
    scores = {"As trained": trained, "Faithfully aligned": aligned, "Aligned, then refitted": refit}
    return Step(
        "What does the truth cost?",
        "Training made the model as accurate as it could. Alignment comes afterwards, and changes whatever isn't "
        "faithful, without asking what that does to the answers.",
        f"What happens to its {model.score_name}?",
        options,
        options[(aligned >= trained - 0.01) + (aligned > trained + 0.01)],
        f"It {change(trained, aligned)}, and the {len(model.head):,} prototypes have "
        f"{counted(model.heads['fa'].distinct_captions, 'different caption')}. "
        + (
            "This model had nothing to mend."
            if len(model.distinct_stages()) == 1
            else f"With a text of its own for each, and the weights learned again, it is {refit:.1%}, and faithful."
        ),
        [scores_figure({"As trained": trained}, chance, model.score_name, 220)],
        [scores_figure(scores, chance, model.score_name, 340)],
    )


def by_construction(model: Model) -> Step:
    """This step's model must be one that votes."""
    reading, found = _example(model, plain_row(model))
    cards = sorted(found.by_contribution[:CHOICES], key=lambda item: item.id)
    return Step(
        "A model that never needed the cure",
        f"In {model.arch.title}, every prototype is a real text from the start, and votes only for its own class. "
        "The nearer it is, the more points of the probability it gives.",
        f"Which example gives {found.label} the most points?",
        [item.name for item in cards],
        found.by_contribution[0].name,
        f"{vote_sentence(found)} That sentence is the whole calculation. Trained on {model.corpus.name}, its "
        f"{model.score_name} is {model.test_score():.1%}.",
        [_specimen(reading), _cards(model, cards, ())],
        [_specimen(reading), _cards(model, cards, ("distance", "weight", "points"))],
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


def _example(model: Model, row: int) -> tuple[Reading, Explanation]:
    reading = read_test_row(model, row)
    return reading, explain(model, reading, top_k=len(model.head))


def _specimen(reading: Reading) -> str:
    return fragment("specimen", (), text=reading.text, title="The text")


def _cards(model: Model, items: Sequence[Evidence], numbers: Sequence[str]) -> str:
    return fragment("stack", model.labels, items=items, numbers=numbers)
