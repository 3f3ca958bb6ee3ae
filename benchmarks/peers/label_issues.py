"""cleanlab at its defaults, on given encodings: for each task, the rows in order, the most doubtful first."""

import json
import sys

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression

given, results = json.load(sys.stdin), []
for encodings, labels in zip(np.load(given["encodings"]).values(), given["labellings"], strict=True):
    regression = LogisticRegression(max_iter=400, class_weight=given["class_weight"])
    cleaner = CleanLearning(regression, seed=0, find_label_issues_kwargs={"n_jobs": 1})
    found = cleaner.find_label_issues(encodings, np.array(labels))
    order = found["label_quality"].argsort(kind="stable")
    results.append({"order": order.tolist(), "issues": found["is_label_issue"].tolist()})
print(json.dumps({"results": results}))
