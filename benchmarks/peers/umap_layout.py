"""umap-learn with the map's settings, and with nothing compiled yet, as after an install."""

import json
import os
import sys
import tempfile
import time

import numpy as np
from sklearn.neighbors import NearestNeighbors

given = json.load(sys.stdin)
points = np.array(given["points"], dtype=np.float32)
with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
    began = time.perf_counter()
    from umap import UMAP

    distances, neighbours = NearestNeighbors(n_neighbors=15).fit(points).kneighbors(points)
    spots = UMAP(
        n_neighbors=15,
        min_dist=0.4,
        n_epochs=200,
        init="pca",
        precomputed_knn=(neighbours, distances),
        force_approximation_algorithm=True,
        compatibility_layout=True,
        random_state=0,
    ).fit_transform(points)
print(json.dumps({"seconds": time.perf_counter() - began, "spots": spots.tolist()}))
