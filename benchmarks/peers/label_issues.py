"""cleanlab at its defaults, with a logistic regression, ranking the labels of some encodings."""

import json
import sys

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression

given = json.load(sys.stdin)
encodings, orders = np.load(given["encodings"]), []
for labels in given["labellings"]:
    issues = CleanLearning(LogisticRegression(max_iter=400), seed=0).find_label_issues(encodings, np.array(labels))
    orders.append(issues["label_quality"].argsort(kind="stable").tolist())
print(json.dumps({"orders": orders}))
