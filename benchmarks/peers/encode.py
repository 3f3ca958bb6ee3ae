"""sentence-transformers at its defaults, encoding texts."""

import json
import sys
import time

from sentence_transformers import SentenceTransformer

given = json.load(sys.stdin)
model = SentenceTransformer(given["encoder"], device="cpu")
model.encode(given["texts"][:32])
began = time.perf_counter()
model.encode(given["texts"])
print(json.dumps({"seconds": time.perf_counter() - began}))
