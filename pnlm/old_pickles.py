"""Older pickles of an estimator stay loadable through the table of names here.

A model now pickles as the bytes of its file. An older pickle holds the model's parts instead, and names the module and
the class of each. When one of those classes moves or is renamed, change its import here and leave the strings alone.
"""

import importlib
import sys
from types import ModuleType

from pnlm.alignment.head import Bank, Caption, Head
from pnlm.api import Model
from pnlm.architectures.pooling import Pooling, PoolingSpec
from pnlm.architectures.protolm import ProtoLM
from pnlm.architectures.protopatient import ProtoPatient
from pnlm.architectures.prototex import ProtoTEx
from pnlm.architectures.protovote import ProtoVote
from pnlm.common.progress import Epoch
from pnlm.corpus import Corpus, SourceTable, Split
from pnlm.corpus.metrics import Scores
from pnlm.encoders.spec import EncoderSpec
from pnlm.encoders.tuned import TunedEncoder, Vocabulary
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import TrainingRecord
from pnlm.model.text_map import TextMap

PICKLED_NAMES: dict[str, dict[str, type]] = {
    "pnlm.alignment.bank": {"Bank": Bank},
    "pnlm.alignment.head": {"Caption": Caption, "Head": Head},
    "pnlm.architectures.pooling": {"Pooling": Pooling, "PoolingSpec": PoolingSpec},
    "pnlm.architectures.protolm": {"ProtoLM": ProtoLM},
    "pnlm.architectures.protopatient": {"ProtoPatient": ProtoPatient},
    "pnlm.architectures.prototex": {"ProtoTEx": ProtoTEx},
    "pnlm.architectures.protovote": {"ProtoVote": ProtoVote},
    "pnlm.common.progress": {"Epoch": Epoch},
    "pnlm.corpus": {"Corpus": Corpus, "SourceTable": SourceTable, "Split": Split},
    "pnlm.corpus.metrics": {"Scores": Scores},
    "pnlm.encoders.spec": {"EncoderSpec": EncoderSpec},
    "pnlm.encoders.tuned": {"TunedEncoder": TunedEncoder, "Vocabulary": Vocabulary},
    "pnlm.model.familiarity": {"Familiarity": Familiarity},
    "pnlm.model.model": {"Model": Model, "TrainingRecord": TrainingRecord},
    "pnlm.model.text_map": {"TextMap": TextMap},
}


def restore_pickled_names() -> None:
    """Make every name in an older pickle resolve to today's class.

    The estimator's module calls this, since it is the first that such a pickle imports.
    """
    for module_name, classes in PICKLED_NAMES.items():
        try:
            module = importlib.import_module(module_name)
        except ModuleNotFoundError:
            module = sys.modules[module_name] = ModuleType(module_name)
        for name, today in classes.items():
            vars(module).setdefault(name, today)
