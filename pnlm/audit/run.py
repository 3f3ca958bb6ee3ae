"""`audit` takes the measures of each stage, on stored encodings where it can."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.alignment import STAGES
from pnlm.alignment.head import Caption, Head
from pnlm.audit.measures import MEASURES, TOP_K
from pnlm.common.progress import OnProgress, Progress, as_step, silent
from pnlm.common.statistics import Estimate, mean_with_interval
from pnlm.corpus import Text, parts
from pnlm.corpus.metrics import decide
from pnlm.encoders import DEFAULT_ENCODER, describe_encoder, get_encoder
from pnlm.explain import wording
from pnlm.explain.ranking import contribution_order
from pnlm.model.model import GAP_TOLERANCE, TrainedModel

JUDGE = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TEXTS = 1000  # an even sample; its interval is already far narrower than the effects we look for
CENTRING_TEXTS = 300

ROUNDING = 1e-12  # a probability must rise by more than this to count as rising
MOST_CAPTIONS = 2000  # encoding more would take as long as training did
KEPT = "audit"  # the finding: (stages, measures, 3), each value and its interval, or NaN. Rename it if they change
REMOVAL_MEASURES = ("violations_by_distance", "violations_by_contribution", "comprehensiveness", "sufficiency")
GAP_CAVEAT = (
    "Where the gap isn't zero, comprehensiveness and sufficiency describe the prototype vectors, "
    "not the captions that a reader sees."
)


@dataclass(frozen=True)
class Audit:
    """An audit holds the measures of one stage."""

    rows: int
    values: dict[str, Estimate | None]  # None where a measure can't apply; `caveats` says why
    caveats: dict[str, str]

    @property
    def distinct_caveats(self) -> list[str]:
        return list(dict.fromkeys(self.caveats.values()))


def audit(
    model: TrainedModel,
    stages: Sequence[str] = STAGES,
    texts: Sequence[Text] | None = None,
    relevance: bool = False,
    on_progress: OnProgress = silent,
) -> dict[str, Audit]:
    """Audit each stage on `texts`, by default the model's own test rows or, without any, its `sample`."""
    texts, encodings = model.sample if texts is None else (texts, encodings_of(model, texts, on_progress))
    captions = list(
        dict.fromkeys(caption.text for stage in stages for caption in _captions_to_encode(model.heads[stage]))
    )
    fresh = model.encode(captions, as_step("Encoding the captions afresh", on_progress))
    fresh_encoding = dict(zip(captions, fresh.encodings, strict=True))
    scorer = _RelevanceScorer(model, texts, on_progress) if relevance else None
    audits: dict[str, Audit] = {}
    for done, stage in enumerate(stages):
        on_progress(Progress("Measuring", done / len(stages)))
        twin = next((seen for seen in audits if model.heads[seen].same_as(model.heads[stage])), None)
        audits[stage] = audits[twin] if twin else _audit_stage(model.at(stage), encodings, fresh_encoding, scorer)
    return audits


def keep_audits(model: TrainedModel, on_progress: OnProgress = silent) -> None:
    """Audit every stage on the model's own test rows, and keep that with the model, unless its encoder has changed."""
    if kept_audits(model) is None and model.encoder_change() is None:
        table = torch.full((len(STAGES), len(MEASURES), 3), math.nan, dtype=torch.double)
        for row, found in zip(table, audit(model, on_progress=as_step("Auditing", on_progress)).values(), strict=True):
            for cell, measure in zip(row, MEASURES, strict=True):
                if estimate := found.values.get(measure.key):
                    cell[:] = cell.new_tensor([estimate.value, *(estimate.interval or (math.nan, math.nan))])
        model.findings.tensors[KEPT] = table


def kept_audits(model: TrainedModel) -> dict[str, Audit] | None:
    """Return what `keep_audits` found. It holds only while the encoder is the same, which the caller must check."""
    if (table := model.findings.get(KEPT, len(STAGES), len(MEASURES), 3)) is None:
        return None
    audits = {}
    for stage, row in zip(STAGES, table.tolist(), strict=True):
        values = {
            measure.key: Estimate(value, None if math.isnan(low) else (low, high))
            for measure, (value, low, high) in zip(MEASURES, row, strict=True)
            if not math.isnan(value)
        }
        audits[stage] = _with_caveats(model.at(stage), len(model.sample[0]), values)
    return audits


def encodings_of(model: TrainedModel, texts: Sequence[Text], on_progress: OnProgress = silent) -> Tensor:
    """Return the encodings of `texts`: the stored ones of the model's own test texts, and fresh ones of the others."""
    encodings, row_of = model.held_out["test"], model.corpus.test.row_of
    if new := [text for text in dict.fromkeys(texts) if text not in row_of]:
        row_of = row_of | {text: row for row, text in enumerate(new, len(encodings))}
        encodings = torch.cat([encodings, model.encode(new, on_progress).encodings])
    return encodings[[row_of[text] for text in texts]]


class _RelevanceScorer:
    """This scorer asks a second encoder how alike texts and captions are, so that no model judges itself."""

    def __init__(self, model: TrainedModel, texts: Sequence[Text], on_progress: OnProgress) -> None:
        on_progress(Progress("Loading a second encoder"))
        self._encoder = get_encoder(describe_encoder(DEFAULT_ENCODER if model.encoder.name == JUDGE else JUDGE))
        self._train, self._on_progress = model.corpus.train, on_progress
        self._known: dict[Text, Tensor] = {}
        count = min(len(texts), MOST_TEXTS)
        self._rows = torch.arange(count) * len(texts) // count
        inputs = self._means([texts[row] for row in self._rows.tolist()])
        self._draws = torch.randint(2**31, (count,), generator=torch.Generator().manual_seed(0)).tolist()
        # The middle of the training texts, not of the inputs: one input alone would be centred to nothing.
        self._centre = self._means(self._train.texts[:: max(1, len(self._train) // CENTRING_TEXTS)]).mean(0)
        self._inputs = inputs - self._centre

    def cosines(self, head: Head, classes: Tensor, top: Tensor) -> tuple[Tensor, Tensor]:
        """Return each sampled text's cosines with its top caption, and with a random training text of its answer."""
        members = [column.nonzero()[0] for column in self._train.targets.T]
        random_texts = [
            self._train.texts[members[label][draw % len(members[label])]]
            for label, draw in zip(classes[self._rows].tolist(), self._draws, strict=True)
        ]
        captions = [head.captions[column].text for column in top[self._rows].tolist()]
        return self._cosine_with(captions), self._cosine_with(random_texts)

    def _cosine_with(self, texts: Sequence[Text]) -> Tensor:
        return functional.cosine_similarity(self._inputs, self._means(texts) - self._centre)

    def _means(self, texts: Sequence[Text]) -> Tensor:
        new, done = [text for text in dict.fromkeys(texts) if text not in self._known], 0
        for batch in self._encoder.batches([" ".join(parts(text)) for text in new]):
            self._known.update(zip((new[row] for row in batch.rows), batch.means, strict=True))
            done += len(batch.rows)
            self._on_progress(Progress("Judging relevance", done / len(new)))
        return torch.stack([self._known[text] for text in texts])


def _audit_stage(
    model: TrainedModel, encodings: Tensor, fresh: dict[Text, Tensor], scorer: _RelevanceScorer | None
) -> Audit:
    """Take the measures of the model's present stage. `fresh` holds the new encodings of its captions."""
    head = model.head
    shown = head.caption_encodings.clone()
    for column, caption in enumerate(head.captions):
        if caption.text in fresh:
            shown[column] = model.encoding_for(column, fresh[caption.text])
    replayed = replace(model, heads={**model.heads, model.stage: replace(head, prototypes=shown)})
    chunks = [_per_text(model, replayed, chunk) for chunk in model.batched(encodings)]
    per_text = {key: torch.cat([chunk[key] for chunk in chunks]) for key in chunks[0]}
    classes, top = per_text.pop("class"), per_text.pop("top")
    if scorer is not None:
        per_text["relevance"], per_text["relevance_random"] = scorer.cosines(head, classes, top)

    values = {key: mean_with_interval(rows.numpy()) for key, rows in per_text.items()}
    values["gap_max"] = Estimate(float((shown - head.prototypes).norm(dim=1).max()))
    values["negative_weights"] = Estimate(int((head.weights < 0).sum()))
    values["largest_share"] = Estimate(int(top.bincount().max()) / len(top))
    return _with_caveats(model, len(encodings), values)


def _with_caveats(model: TrainedModel, rows: int, measured: dict[str, Estimate]) -> Audit:
    """Return the audit with a caveat on each measure that can't apply, or that must be read with care."""
    head, has_gap = model.head, measured["gap_max"].value > GAP_TOLERANCE
    values: dict[str, Estimate | None] = dict(measured)
    caveats = dict.fromkeys(("comprehensiveness", "sufficiency"), GAP_CAVEAT) if has_gap else {}
    if reason := wording.no_removal_reason(model.arch):
        values |= dict.fromkeys(REMOVAL_MEASURES)
        caveats = dict.fromkeys(REMOVAL_MEASURES, reason)
    if len(head) > MOST_CAPTIONS:
        sample = f"Of the {len(head):,} captions, a sample of {len(_captions_to_encode(head)):,} was encoded afresh."
        caveats |= dict.fromkeys(("gap_max", "replay_agreement", "replay_distance"), sample)
    return Audit(rows, values, caveats)


def _captions_to_encode(head: Head) -> list[Caption]:
    """Return the captions to encode afresh: all or, of very many, an even sample and those that were written."""
    every = 1 + (len(head) - 1) // MOST_CAPTIONS
    return [caption for column, caption in enumerate(head.captions) if caption.written or column % every == 0]


def _per_text(model: TrainedModel, replayed: TrainedModel, encodings: Tensor) -> dict[str, Tensor]:
    """Return each text's value of each measure. The model that is `replayed` has its captions as its prototypes."""
    output = model.forward(encodings)
    similarities, probabilities = output.similarities, output.probabilities
    classes, all_weights = model.top_classes(probabilities), model.head.weights.double()
    weights = all_weights[classes]  # (texts, prototypes): towards each text's own answer
    order = contribution_order(weights, similarities, TOP_K)
    nearest, replay = output.distances.argmin(1, keepdim=True), replayed.probabilities(encodings)
    answers, replayed_answers = (decide(found, model.head.thresholds) for found in (probabilities, replay))

    def only(columns: Tensor) -> Tensor:
        return torch.zeros_like(weights, dtype=torch.bool).scatter(1, columns, True)

    def fall_without(removed: Tensor) -> Tensor:
        """Return how far the answer's probability falls when these prototypes' M is set to 0 (Eq. 6 and 7)."""
        after = model.arch.forward(output.distances, all_weights, removed).probabilities
        return (probabilities - after).gather(1, classes[:, None])[:, 0]

    leading = only(order) & (weights != 0)
    sizes = (weights * similarities).abs()
    tops = zip(order[:, 0].tolist(), classes.tolist(), strict=True)
    return {
        "class": classes,
        "top": order[:, 0],
        "replay_agreement": (replayed_answers == answers).all(1),
        "replay_distance": (replay - probabilities).abs().sum(1) / 2,
        "top_match": nearest[:, 0] == order[:, 0],
        "violations_by_distance": fall_without(only(nearest)) < -ROUNDING,
        "violations_by_contribution": fall_without(only(order[:, :1])) < -ROUNDING,
        "comprehensiveness": fall_without(leading),
        "sufficiency": fall_without(~leading),
        "top3_share": (sizes * leading).sum(1) / sizes.sum(1).clamp_min(1e-300),
        "label_agreement": torch.tensor([model.corpus.labels[c] in model.head.captions[j].labels for j, c in tops]),
    }
