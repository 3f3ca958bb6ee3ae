"""Works out the lesson's steps from a model. Each has one idea, one question and one picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import plotly.graph_objects as go
import torch
from torch import Tensor

from pnlm.architectures import External
from pnlm.architectures.pooling import distances
from pnlm.audit import changed_by_fa
from pnlm.audit.comparison import Comparison
from pnlm.common.phrasing import NEGLIGIBLE, change, counted, percent, signed
from pnlm.corpus import Text
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText, encode_text, encoded_test_row, no_removal_reason, short_name
from pnlm.explain.explanation import Evidence, Explanation, explain
from pnlm.explain.ranking import contribution_order, disagreeing_rows, is_near_tie, leaders, opening_row, plain_row
from pnlm.explain.reasons import NEGATIVE_SCORES, caption_of, reasons, whole_points
from pnlm.model.model import TrainedModel
from pnlm.render.figures.browser import BrowserFigure, browser_figure
from pnlm.render.figures.charts import scores_figure
from pnlm.render.figures.text_map import map_figure
from pnlm.render.html import document, fragment
from pnlm.views.map import map_scene
from pnlm.views.weights import weights_panels

CHOICES = 3
MOST_BARS = 18  # of each sign
NEAR_TIE = "It is a near tie"

# The toy model of Fig. 2, in two dimensions. Its script works the numbers out again as the student moves things.
TOY = {
    "names": ("A", "B", "C"),
    "prototypes": ((1.0, 1.5), (3.5, 2.5), (4.5, 0.7)),
    "weights": (0.5, 2.0, 1.0),
    "text": (1.9, 1.4),
    "size": (5.5, 3.4),
}


@dataclass(frozen=True)
class Switches:
    """Holds a picture in which prototypes can be switched off, as HTML for every set of them that may be off."""

    states: Mapping[frozenset[str], str]

    @property
    def names(self) -> list[str]:
        return sorted(frozenset().union(*self.states))


Picture = Sequence[str | Switches | go.Figure | BrowserFigure]  # HTML and figures, from the top down


@dataclass(frozen=True)
class Step:
    """Holds one screen of the lesson. Its picture changes from `before` to `after` when the student has answered."""

    idea: str
    question: str
    options: Sequence[str]
    answer: str
    reason: str
    before: Picture
    after: Picture
    invitation: str = ""  # what to try in the revealed picture; a worksheet leaves it out


@dataclass(frozen=True)
class Material:
    """Holds what a step is worked out from."""

    model: TrainedModel  # as trained
    text: Text | None = None  # the teacher's; by default the step picks a test text
    earlier: TrainedModel | None = None  # for the last step: the model that the others showed
    encode: Callable[[TrainedModel, Text], EncodedText] = encode_text

    def encoded(self, model: TrainedModel, text: Text) -> EncodedText:
        """Return a test text's stored encoding, and run the encoder only on any other text."""
        row = model.corpus.test.row_of.get(text)
        return self.encode(model, text) if row is None else encoded_test_row(model, row)

    def example(self, pick_row: Callable[[TrainedModel], int]) -> tuple[EncodedText, Explanation]:
        """Return the step's text, and its explanation with every prototype in the rankings."""
        model = self.model
        encoded = encoded_test_row(model, pick_row(model)) if self.text is None else self.encoded(model, self.text)
        return encoded, explain(model, encoded, top_k=len(model.head), effects=False)


def by_example(material: Material) -> Step:
    model = material.model
    encoded, found = material.example(plain_row)
    labels = _likeliest(found)
    nearest = (
        next((item for item in found.by_distance if label in model.classes_of(item.id)), None) for label in labels
    )
    cards = list({item.id: item for item in nearest if item}.values())
    answer = fragment("answer", model.labels, explanation=found, most=CHOICES)
    odds = wording.answer_note(model, found) or f"It gives {found.label} {percent(found.probabilities[found.label])}. "
    return Step(
        f"This model has learned {counted(len(model.head), 'example')}, called prototypes. To classify a text, it "
        "measures how far the text is from each one. Here is a text, and the nearest prototype of each likely class.",
        f"Which class will the model {'be surest of' if model.corpus.multi_label else 'choose'}?",
        labels,
        found.label,
        f"{odds}{wording.probability_note(model.arch)} The nearest of all is {caption_of(found.by_distance[0])}. "
        "“This text is like that one” is the explanation that such a model offers.",
        [_input_text(encoded), _cards(model, cards)],
        [_input_text(encoded), _cards(model, cards, "distance"), answer],
    )


def bet(material: Material) -> Step:
    """Ask whether removing the nearest prototype or the largest contributor changes the answer more."""
    model = material.model
    encoded, found = material.example(bet_row)
    nearest = found.by_distance[0]
    rival = next((item for item in found.by_contribution if item.id != nearest.id), None)
    if rival is None or no_removal_reason(model.arch):
        return _largest_contributor(model, encoded, found)
    same = found.by_contribution[0].id == nearest.id
    roles = ("The nearest and largest", "The second largest") if same else ("The nearest", "The largest contributor")
    first, second = names = short_name(nearest.name), short_name(rival.name)
    states = {
        frozenset(off): reasons(model, encoded, explain(model, encoded, found.label, 1, without=off, effects=False))
        for off in ((), (first,), (second,), names)
    }
    alone = [states[frozenset([name])] for name in names]
    effects = [shown.found.probabilities[found.label] - found.probabilities[found.label] for shown in alone]
    outcome = int(_larger_effect(*torch.tensor(effects)))
    options = [*(f"{role}, {name}" for role, name in zip(roles, names, strict=True)), NEAR_TIE]
    moves = " ".join(shown.removal.sentence for shown in alone if shown.removal)
    cards = list(zip(roles, names, (nearest, rival), strict=True))
    tally = _bet_tally(model)

    def picture(off: frozenset[str], revealed: bool) -> str:
        values = {"cards": cards, "shown": states[off], "off": off, "revealed": revealed, "tally": tally}
        return document("lesson.switches.html", model.labels, **values).decode()

    return Step(
        "Published models give the nearest prototype as their reason. But a prototype also has a weight for each "
        f"class, and its part in that class's score is its contribution. {wording.rule(model.arch)}",
        "Place your bet: which changes the answer more when it is switched off?",
        options,
        options[outcome],
        f"{moves} {_bet_moral(found, effects[0], outcome)}",
        [_input_text(encoded), picture(frozenset(), revealed=False)],
        [_input_text(encoded), Switches({off: picture(off, revealed=True) for off in states})],
        "Switch them off yourself.",
    )


def toy(material: Material) -> Step:
    arch, weights = External("inverse"), torch.tensor(TOY["weights"])
    apart = distances(torch.tensor([[TOY["text"]]]), torch.tensor(TOY["prototypes"]))[0]
    similarities, names = arch.similarity(apart), list(map(str, TOY["names"]))
    nearest, largest = int(apart.argmin()), int(contribution_order(weights, similarities)[0])

    def working(at: int) -> str:
        return f"{weights[at]:.1f} ÷ ({apart[at]:.2f} + {arch.epsilon:g}) = {weights[at] * similarities[at]:.2f}"

    return Step(
        f"A toy model with three prototypes. Each gives its weight ÷ (its distance + {arch.epsilon:g}).",
        "Which prototype gives the most?",
        names,
        names[largest],
        f"{names[nearest]} is nearest, and gives {working(nearest)}. But {names[largest]} gives {working(largest)}.",
        [browser_figure("toy", {}, revealed=False, epsilon=arch.epsilon, **TOY)],
        [browser_figure("toy", {}, revealed=True, epsilon=arch.epsilon, **TOY)],
        "Now drag the text, and slide the weights. When do the two rankings agree?",
    )


def negative_weights(material: Material) -> Step:
    model = material.model
    encoded, found = material.example(opening_row)
    nearest, *others = found.by_distance  # the bet has given away what the nearest does
    item = min([*others, nearest], key=lambda item: (item.weight >= 0, item is nearest, item.weight))
    order = sorted(found.by_distance, key=lambda item: item.contribution)
    columns = sorted({shown.id for shown in (item, *order[:MOST_BARS], *order[-MOST_BARS:])})
    rows = list(map(model.labels.index, _likeliest(found)))
    options = ["It raises the score", "Nothing", "It lowers the score"]
    negative = int((model.head.weights < 0).sum())
    moral = (
        f"This model has {counted(negative, 'negative weight')} among {model.head.weights.numel():,}. So a class can "
        "win just because less counts against it, which no list of supporting examples would tell you."
        if negative
        else "This model has no negative weight. In one that has, a class can win just because less counts against it."
    )
    drawn = "a prototype" if len(columns) == len(order) else f"one of {len(columns)} of the {len(order):,} prototypes"
    return Step(
        "An explanation by example lists what speaks for the answer. But nothing says that a weight must be positive, "
        "and in many models every prototype has a say in every class's score.",
        f"What does {item.name} do to the score of {found.label}?",
        options,
        options[1 - (item.contribution > 0) + (item.contribution < 0)],
        f"Towards {found.label}, it {_part(item)}. {moral} Each column is {drawn}, with its weights above its "
        "contribution.",
        [_input_text(encoded), _cards(model, [item], "distance")],
        [_input_text(encoded), weights_panels({"as trained": model}, rows, columns, encoded, found.label, "", item.id)],
    )


def captions(material: Material) -> Step:
    model = material.model
    gaps, scene = model.head.gaps, map_scene(model, move=False)
    apart = int(gaps.count_nonzero())
    options = ["All of them", "Some", "None"]
    return Step(
        "On this map, each small mark is a training text, and each star a prototype. To the model, a prototype is a "
        "list of numbers. The sentence that you have been shown for it is its caption: the nearest training text.",
        f"How many of the {len(gaps):,} prototypes are exactly their caption?",
        options,
        options[(apart > 0) + (apart == len(gaps))],
        f"Each line is a gap between a star and its caption, {apart:,} in all. In the model's own space the mean "
        f"gap is {gaps[gaps > 0].mean():.2f}, and a text is typically {scene.neighbour_distance:.2f} from the next. "
        "The model decides with the stars, and explains with texts that it doesn't use. That is the second flaw."
        if apart
        else "This model's prototypes are texts. In most models they aren't, and captions play no part.",
        [map_figure(map_scene(model, lines=False, move=False))],
        [map_figure(scene)],
    )


def cure(material: Material) -> Step:
    model = material.model
    changed, rows = len(changed_by_fa(model)), len(model.corpus.test)
    moves, cured = bool(model.head.gaps.any()), model.heads["fa"]
    options = ["None", "Up to a quarter", "More than a quarter"]
    where = "Every star now lies on its caption" if moves else "The stars were on their captions already"
    return Step(
        "Move each prototype onto its caption. Set each negative weight to zero. Rank by contribution. Now what "
        "the reader is shown is what the model uses. But is it still the same model?",
        f"How many of its {rows:,} test answers change?",
        options,
        options[(changed > 0) + (changed > rows / 4)],
        f"The answer changes for {changed:,} of the {rows:,}. {where}: the widest gap is {cured.gaps.max():.2g}, and "
        f"the model has {counted(int((cured.weights < 0).sum()), 'negative weight')}.",
        [map_figure(map_scene(model, move=False))],
        [map_figure(map_scene(model, lines=False, opening_stage="fp"))],
        "Press “As trained”, and then “After FP”, to watch the move." if moves else "",
    )


def cost(material: Material) -> Step:
    model = material.model
    aligning, refitting = (_paired(model, model.at(stage)) for stage in ("fa", "refit"))
    trained, aligned, refit = (
        scores.main(model.corpus.multi_label) for scores in (*aligning.scores, refitting.scores[1])
    )
    options = ["It clearly falls", "It stays, or nearly", "It clearly rises"]
    chance = {"Always the commonest class": model.record.baselines["majority"].main(model.corpus.multi_label)}
    scores = {"As trained": trained, "Faithfully aligned": aligned, "Aligned, then refitted": refit}
    sides = [comparison.main_difference.side_of(0) for comparison in (aligning, refitting)]
    distinct = model.heads["fa"].distinct_captions
    remedy = (
        "Each prototype has a caption of its own. With the weights learned again"
        if distinct == len(model.head)
        else f"The {len(model.head):,} prototypes now share {counted(distinct, 'caption')}. With a text of its own "
        "for each, and the weights learned again"
    )
    against = ["clearly below", "level with" if refit == trained else "in a near tie with", "clearly above"][
        1 + sides[1]
    ]
    mended = f"{remedy}, it is {refit:.1%}, {against} the model as trained."
    tie = ", a near tie that may well be chance" if not sides[0] and aligned != trained else ""
    return Step(
        "Training made the model as accurate as it could. Alignment comes afterwards, and changes whatever isn't "
        "faithful, without asking what that does to the answers.",
        f"What happens to its {model.score_name}?",
        options,
        options[1 + sides[0]],
        f"On {counted(len(model.corpus.test), 'test text')} it {change(trained, aligned)}{tie}. "
        + ("This model had nothing to mend." if len(model.distinct_stages()) == 1 else mended),
        [scores_figure({"As trained": trained}, chance, model.score_name)],
        [scores_figure(scores, chance, model.score_name)],
    )


def by_construction(material: Material) -> Step:
    """Show a model that votes, with the cured earlier one beside it if that can explain the same text."""
    model, cured = material.model, (material.earlier or material.model).at("refit")
    tested_alike = cured.corpus.test.texts == model.corpus.test.texts and cured.labels == model.labels
    text = material.text or model.corpus.test.texts[plain_row(model, *[cured] * tested_alike)]
    encoded = material.encoded(model, text)
    found = explain(model, encoded, top_k=CHOICES, effects=False)
    votes, shown_part = whole_points(found), _listed_part(found)
    options = ["Under half", "Most of it", "All of it"]
    columns = [(model.arch.title, _gives(found), votes, ["points"])]
    ending = "That is the whole calculation." if not found.rest else ""
    if material.earlier and (material.text or text in cured.corpus.test.row_of) and same_data(model, cured):
        other = explain(cured, material.encoded(cured, text), top_k=CHOICES, effects=False)
        columns.insert(0, (f"{cured.arch.title}, cured", _gives(other), other.by_contribution, []))
        ending += f" {_score_sentence(cured, model) if tested_alike else ''} Which reasons would you rather be given?"
    typical = _typical_part(cured)
    need = (
        f"The cured explanation is true, but it may not convince: on a typical text, the top {CHOICES} captions give "
        f"{'only ' * (typical < 0.5)}{percent(typical)} of the score. That is why {model.arch.title} exists."
        if typical < 1 - NEGLIGIBLE
        else "The cure is a repair, made after training."
    )
    return Step(
        f"{need} In {model.arch.title} each prototype is a real text from the start, and votes for its own class.",
        f"How much of the score of {found.label} do these examples give?",
        options,
        options[(shown_part >= 0.5) + (not found.rest)],
        f"{wording.vote_sentence(found) or ''} {ending}",
        [_input_text(encoded), _cards(model, votes)],
        [_input_text(encoded), fragment("model_columns", model.labels, columns=columns)],
    )


TITLES: dict[Callable[[Material], Step], str] = {
    by_example: "A model that reasons by example",
    bet: "Is the nearest the true reason?",
    toy: "Make the two rankings part",
    negative_weights: "Can an example count against?",
    captions: "Is the caption the prototype?",
    cure: "The cure: Faithful Alignment",
    cost: "What does the truth cost?",
    by_construction: "A model that needs no cure",
}
STEPS = tuple(TITLES)
TEXT_STEPS = [1 + STEPS.index(step) for step in (by_example, bet, negative_weights, by_construction)]
MAP_STEPS = [1 + STEPS.index(step) for step in (captions, cure)]


def same_data(one: TrainedModel, other: TrainedModel) -> bool:
    """Tell whether two models were made from the same texts and classes, however those were split."""
    return data_key(one) == data_key(other)


def data_key(model: TrainedModel) -> int:
    return hash((frozenset(model.corpus.texts), frozenset(model.labels)))


def bet_row(model: TrainedModel) -> int:
    """Return the test row for the bet: a large disagreement if there is one, and among those a clear outcome."""
    rows = disagreeing_rows(model)
    if not rows or no_removal_reason(model.arch):
        return opening_row(model)
    encodings = model.held_out["test"][rows]
    large, outcomes = leaders(model, encodings).large.tolist(), _bet_outcomes(model, encodings).tolist()
    return rows[min(range(len(rows)), key=lambda place: (not large[place], outcomes[place] != 1))]


def _larger_effect(of_nearest: Tensor, of_other: Tensor) -> Tensor:
    """Return 0 where removing the nearest moves the probability more, 1 where the other does, and 2 for a near tie."""
    first, second = of_nearest.abs(), of_other.abs()
    return (second > first).long().masked_fill(is_near_tie(first, second) | ((first - second).abs() < NEGLIGIBLE), 2)


def _bet_outcomes(model: TrainedModel, encodings: Tensor) -> Tensor:
    """Return, for each text, how the bet between its nearest prototype and its largest contributor ends."""
    outcomes, weights = [], model.head.weights.double()
    for batch in model.batched(encodings):
        found, whole = leaders(model, batch), model.forward(batch)
        removals = (torch.arange(len(model.head)) == columns[:, None] for columns in (found.nearest, found.top))
        moves = (
            model.arch.forward(whole.distances, weights, off).probabilities - whole.probabilities for off in removals
        )
        outcomes.append(_larger_effect(*(move.gather(1, found.classes[:, None])[:, 0] for move in moves)))
    return torch.cat(outcomes)


def _bet_tally(model: TrainedModel) -> str:
    """Say how the bet ends on all the test texts, since the step's own text was picked."""
    encodings = model.held_out["test"]
    rows = leaders(model, encodings).disagreeing
    sentence = f"On all {len(encodings):,} test texts, the nearest is also the largest contributor."
    if rows:
        nearest, largest, ties = _bet_outcomes(model, encodings[rows]).bincount(minlength=3).tolist()
        sentence = (
            f"The nearest is not the largest contributor on {len(rows):,} of the {len(encodings):,} test texts. There, "
            f"the largest wins this bet on {largest:,}, the nearest on {nearest:,}, and it is a near tie on {ties:,}."
        )
    return sentence


def _bet_moral(found: Explanation, effect_of_nearest: float, outcome: int) -> str:
    """Say what the bet's outcome shows about giving the nearest prototype as the reason."""
    nearest, largest = found.by_distance[0], found.by_contribution[0]
    if nearest.id == largest.id:
        return "Here the nearest also contributes most. With other weights it need not, as the next step shows."
    if effect_of_nearest >= NEGLIGIBLE:
        return f"So the nearest counts against {found.label}. Showing it as the reason is the first flaw."
    if is_near_tie(nearest.contribution, largest.contribution):
        return "Their contributions are a near tie. With other weights they part, as the next step shows."
    if outcome == 1:
        return "So the nearest is not the main reason. Showing it as that is the first flaw."
    return (
        f"The nearest gives {found.label} less, but the probability doesn't show that here: it also depends on the "
        "other classes' scores."
    )


def _largest_contributor(model: TrainedModel, encoded: EncodedText, found: Explanation) -> Step:
    """Ask which prototype counts most. It stands in for the bet where there are no two to switch off."""
    nearest, largest = found.by_distance[0], (found.by_contribution or found.by_distance)[0]
    others = [item for item in found.by_distance if item.id != largest.id][: CHOICES - 1]
    cards = sorted([largest, *others], key=lambda item: item.distance)
    if nearest.id == largest.id:
        outcome = "Here the nearest also counts most. With other weights it need not, as the next step shows."
    elif is_near_tie(nearest.contribution, largest.contribution):
        outcome = f"It is in a near tie with the nearest, {nearest.name}, which {_part(nearest)}."
    else:
        outcome = f"{nearest.name} is nearer, but {_part(nearest)}. Showing it as the reason is the first flaw."
    return Step(
        "Each prototype also has a weight for each class. Its part in that class's score is its contribution. "
        + wording.rule(model.arch),
        f"Which one counts most towards {found.label}?",
        [item.name for item in cards],
        largest.name,
        f"{largest.name} {_part(largest)}. {NEGATIVE_SCORES if model.arch.one_per_class else ''} {outcome}",
        [_input_text(encoded), _cards(model, cards, "distance")],
        [_input_text(encoded), _cards(model, cards, "distance", "contribution")],
    )


def _paired(first: TrainedModel, second: TrainedModel) -> Comparison:
    """Compare two models that have the same test rows, on all of them."""
    answers = torch.stack([model.decisions(model.held_out["test"]) for model in (first, second)])
    return Comparison(tuple(first.labels), first.corpus.multi_label, first.corpus.test, answers.numpy(), 0, 0)


def _score_sentence(first: TrainedModel, second: TrainedModel) -> str:
    comparison = _paired(first, second)
    one, other = (f"{scores.main(first.corpus.multi_label):.1%}" for scores in comparison.scores)
    gap = "a clear difference" if comparison.main_difference.side_of(0) else "a near tie"
    return (
        f"On {counted(len(comparison.rows), 'test text')}, the {first.score_name} is {one} for {first.arch.title} "
        f"and {other} for {second.arch.title}: {gap}."
    )


def _listed_part(found: Explanation) -> float:
    """Return the part of the explained class's score that the listed prototypes give. No weight may be negative."""
    score = found.scores[found.label]
    return 1 - found.rest / score if score else 1.0


def _typical_part(model: TrainedModel) -> float:
    """Return the median, over the test texts, of the part of the answer's score that its top contributions give."""
    parts = []
    for batch in model.batched(model.held_out["test"]):
        found = leaders(model, batch, CHOICES)
        contributions = model.head.weights[found.classes] * model.similarities(batch)
        parts.append(contributions.gather(1, found.order).sum(1) / contributions.sum(1))
    return float(torch.cat(parts).nan_to_num(1.0).median())


def _gives(found: Explanation) -> str:
    these = "These give" if found.by_contribution[1:] else "This gives"
    return f"{these} {percent(_listed_part(found))} of the score of {found.label}."


def _likeliest(found: Explanation) -> list[str]:
    """Return a few classes, the answer among them, in the model's own order."""
    top = sorted(found.probabilities, key=lambda label: (label != found.label, -found.probabilities[label]))[:CHOICES]
    return [label for label in found.probabilities if label in top]


def _part(item: Evidence) -> str:
    if not item.weight:
        return "has no weight, and takes no part"
    return f"has the weight {signed(item.weight)}, and gives {signed(item.contribution)}"


def _input_text(encoded: EncodedText) -> str:
    cautions = ["Only its start was read."] * encoded.cut + ["It is unlike the model's data."] * encoded.unfamiliar
    return fragment("input_text", (), text=encoded.text, title=" ".join(["The text" + "." * bool(cautions), *cautions]))


def _cards(model: TrainedModel, items: Sequence[Evidence], *numbers: str) -> str:
    return fragment("stack", model.labels, items=items, numbers=numbers, numbered=False)
