"""Studies of the demo models, whose stored encodings need no encoder. Every answer in these tests is scripted."""

import functools

import pytest

import pnlm
from pnlm.study.answers import record, turns
from pnlm.study.design import RANKINGS, Explainer, draw
from pnlm.study.records import TASKS
from pnlm.study.store import create_study


@pytest.fixture(scope="session")
def demo():
    return functools.cache(lambda name="demo": pnlm.load(name).at("trained"))


@pytest.fixture
def make_study(home, demo):
    def make(task="compare", size=6, title=None, model=None, name="demo", **options):
        rankings = list(RANKINGS)[-TASKS[task].sides :]
        sources = [Explainer(name, model or demo(), ranking) for ranking in rankings]
        return create_study(title or f"A study to {task}", draw(TASKS[task], sources, size), **options)

    return make


@pytest.fixture
def answer_items():
    """Records `values[n]` for item n, wherever that comes in this annotator's order."""

    def answer(study, annotator, values, comment=""):
        for place, turn in enumerate(turns(study, annotator)):
            if turn.item < len(values):
                record(study, annotator, place, values[turn.item], comment)

    return answer
