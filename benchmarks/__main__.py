"""Every benchmark, one after another: python -m benchmarks --data FOLDER

Each also runs alone, as `python -m benchmarks.NAME`. FOLDER holds a folder of splits for each data set.
"""

import argparse
import subprocess
import sys

NAMES = (
    "words",
    "pages",
    "room",
    "review",
    "review_page",
    "training",
    "text_map",
    "prediction",
    "giant_files",
    "few_rows",
    "rare_class",
    "codebook",
    "annotators",
    "fine_tuning",
    "accuracy",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", required=True, metavar="FOLDER")
data, failed = parser.parse_args().data, []
for name in NAMES:
    print(f"\n# {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", "--data", data]).returncode:
        failed.append(name)
if failed:
    raise SystemExit(f"These failed: {', '.join(failed)}")
