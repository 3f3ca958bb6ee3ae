"""Whether a model's example-based explanations are true, measured on held-out texts."""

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
