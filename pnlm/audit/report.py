"""One stage's audit as users get it, from the command and from Python."""

from typing import Any

from pnlm.audit.measures import MEASURES
from pnlm.audit.run import Audit
from pnlm.model.model import Model


class AuditReport:
    """The keys of `pnlm audit --json` are its attributes. A measure that can't apply is None."""

    def __init__(self, model: Model, found: Audit) -> None:
        self.title = f"{model.arch.title} at the stage {model.stage}, on {found.rows:,} texts"
        self._found, self._stage = found, model.stage
        vars(self).update(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """As plain data, ready for JSON."""
        values = self._found.values
        estimates = {measure.key: values[measure.key] for measure in MEASURES if measure.key in values}
        return {
            "rows": self._found.rows,
            "stage": self._stage,
            **{key: estimate and estimate.value for key, estimate in estimates.items()},
            "intervals": {key: list(found.interval) for key, found in estimates.items() if found and found.interval},
            "caveats": dict(self._found.caveats),
        }

    def __repr__(self) -> str:
        return f"AuditReport({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"

    def _repr_html_(self) -> str:
        from pnlm.views.notebook import audit_card

        return audit_card(self.title, self._stage, self._found)
