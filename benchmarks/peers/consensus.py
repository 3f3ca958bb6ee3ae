"""cleanlab's CROWDLAB at its defaults: for each task, the consensus label of every row."""

import json
import sys

import numpy as np
from cleanlab.multiannotator import get_label_quality_multiannotator

results = []
for task in json.load(sys.stdin)["tasks"]:
    votes = np.array(task["votes"], dtype=float)
    found = get_label_quality_multiannotator(
        np.where(votes < 0, np.nan, votes), np.array(task["probabilities"]), return_annotator_stats=False, verbose=False
    )
    results.append(found["label_quality"]["consensus_label"].astype(int).tolist())
print(json.dumps({"results": results}))
