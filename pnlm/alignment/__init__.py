"""Faithful Alignment takes a trained model through five stages, from `trained` to `refit`."""

from pnlm.common.errors import PnlmError

STAGE_TITLES = {
    "trained": "As trained",
    "fr": "FR: no negative weights",
    "fp": "FP: prototypes on their captions",
    "fa": "FA: both",
    "refit": "Refit: both, weights learned again",
}
STAGES = tuple(STAGE_TITLES)
DEFAULT_STAGE = "refit"
_SHORT_TITLES = {"trained": "Trained", "fr": "FR", "fp": "FP", "fa": "FA", "refit": "Refit"}


def check_stage(stage: str) -> str:
    """Return the name of a stage, or refuse an unknown one."""
    if stage not in STAGES:
        raise PnlmError(f"There is no stage '{stage}'. Choose one of {', '.join(STAGES)}.")
    return stage


def stages_title(stages: tuple[str, ...]) -> str:
    """Return a short heading for stages that are one and the same model."""
    return "Every stage" if stages == STAGES else " = ".join(_SHORT_TITLES[stage] for stage in stages)
