"""The three kinds of task: what each asks, and which answers it takes."""

import re
from dataclasses import dataclass

from pnlm.common.agreement import Scale
from pnlm.study.records import Design, TaskName

FIRST, SECOND, NEITHER = "first", "second", "neither"
RATINGS = {"1": "Not at all", "2": "A little", "3": "Partly", "4": "Well", "5": "Very well"}
_SPARE_KEYS = "ABDEFGHIJ"  # Streamlit keeps C for itself


@dataclass(frozen=True)
class Task:
    """What a study asks of its annotators."""

    name: TaskName
    question: str
    instructions: str
    sides: int = 1
    shows_prediction: bool = True
    shows_classes: bool = False  # those of the captions
    scale: Scale = "nominal"


COMPARE = Task(
    "compare",
    "Which explains the answer better?",
    "You will see a text, the answer that a model gave, and two explanations of that answer, A and B. "
    "Choose the one that explains it better, even if you think that the answer is wrong. "
    "Which explanation is A changes from one text to the next.",
    sides=2,
)
RATE = Task(
    "rate",
    "How well does this support the answer?",
    "You will see a text, the answer that a model gave, and an explanation. "
    "Rate from 1 to 5 how well the explanation supports that answer, even if you think that the answer is wrong.",
    shows_classes=True,
    scale="ordinal",
)
SIMULATE = Task(
    "simulate",
    "What did the model answer?",
    "You will see a text and a model's explanation, but not its answer. "
    "Guess what the model answered. That may not be the answer that you would give.",
    shows_prediction=False,
)
TASKS: dict[str, Task] = {task.name: task for task in (COMPARE, RATE, SIMULATE)}


def choices(design: Design, swapped: bool = False) -> dict[str, str]:
    """Return each answer as it is stored, and as it is worded on screen, in the order of the screen."""
    if design.task == COMPARE.name:
        left, right = (SECOND, FIRST) if swapped else (FIRST, SECOND)
        return {left: "A is better", right: "B is better", NEITHER: "Neither"}
    return RATINGS if design.task == RATE.name else {label: label for label in design.labels}


def answer_keys(design: Design) -> list[str]:
    """Return a key for each of up to nine choices. No digit stands for an answer named by another number."""
    if design.task == COMPARE.name:
        return ["A", "B", "N"]
    numbers = [" ".join(re.findall(r"(?:(?<!\w)[-−])?[0-9]+", value)) for value in choices(design)]
    if not any(numbers):
        return [str(place) for place in range(1, len(numbers) + 1)]
    letters = iter(_SPARE_KEYS)
    return [number if len(number) == 1 and numbers.count(number) == 1 else next(letters) for number in numbers]


def instructions(design: Design) -> list[str]:
    """Return the instructions. They don't say which side relies on being far, since that would give it away."""
    evidence = (
        "An explanation is a list of examples, the most important first. "
        f"An example is listed because the model finds the text {' or '.join(design.relations)} it."
    )
    if len(design.relations) > 1:
        evidence += " The lists don't say which."
    several = "This model can give a text several labels. Its “answer” is the one that it is surest of."
    return [TASKS[design.task].instructions, evidence, *[several] * design.multi_label]
