"""The audit measures, on held-out texts, whether a model's example-based explanations are true."""

from pnlm.audit.gallery import (
    Confusion,
    PrototypeSummary,
    changed_by_fa,
    confusion,
    gallery,
    lead_counts,
    neighbour_distance,
)
from pnlm.audit.measures import MEASURES, Measure
from pnlm.audit.run import Audit, audit
