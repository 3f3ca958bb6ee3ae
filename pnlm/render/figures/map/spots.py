"""Where things are drawn: in a box that is `ASPECT` wide and 1 high."""

import torch
from torch import Tensor

from pnlm.common.errors import PnlmError
from pnlm.explain.encoded import EncodedText
from pnlm.model.model import Model
from pnlm.model.text_map import TextMap

ASPECT = 1.55
LONGEST_LINE = 0.2  # of the box's height ...
FEW_PROTOTYPES = 30  # ... and less with more than these, or a thousand lines would hide the map


def map_of(model: Model) -> TextMap:
    """Return the model's map. Drawing never lays one out, since that must not happen in the app's server."""
    if model.map is None:
        raise PnlmError("This model's map is not laid out yet. Open the Map page, which shows how far it has come.")
    return model.map


def text_spots(model: Model) -> Tensor:
    return _boxed(model, map_of(model).texts)


def caption_spots(model: Model) -> Tensor:
    return _boxed(model, map_of(model).caption_spots(model.head, model.bank))


def prototype_spots(model: Model) -> Tensor:
    """UMAP puts every point right beside its nearest neighbour, however far off that really is, and so would
    hide the very gap that the map is for. Each line keeps UMAP's direction, but is as long as its gap, to one scale.
    """
    gaps, captions = model.head.gaps, caption_spots(model)
    if not gaps.any():
        return captions
    longest = LONGEST_LINE * min(1.0, (FEW_PROTOTYPES / len(gaps)) ** 0.4)
    across, up = (_boxed(model, map_of(model).prototypes) - captions).T
    angles = torch.atan2(up, across)
    return captions + torch.stack([angles.cos(), angles.sin()], 1) * (longest * gaps / gaps.max())[:, None]


def typed_spot(model: Model, encoded: EncodedText) -> list[float]:
    """Where each label has a view, the text is drawn as encoded for the predicted one."""
    view = model.pooling.view_of(int(model.top_classes(model.probabilities(encoded.encoding))))
    return _boxed(model, map_of(model).place(encoded.encoding[:, view], model.bank.encodings))[0].tolist()


def _boxed(model: Model, spots: Tensor) -> Tensor:
    low, high = map_of(model).texts.aminmax(dim=0)
    return (spots - low) / (high - low).clamp_min(1e-6) * torch.tensor([ASPECT, 1])
