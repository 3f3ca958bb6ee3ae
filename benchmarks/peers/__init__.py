"""Other libraries, run in an environment of their own. Each script here reads JSON, and prints JSON last.

The environment is made on first use, in this folder or else where the variable PEERS_VENV says.
"""

import json
import os
import subprocess
import venv
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ENVIRONMENT = Path(os.environ.get("PEERS_VENV", HERE / ".venv"))


def run_peer(script: str, **given: Any) -> dict[str, Any]:
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "requirements.txt"], check=True)
    done = subprocess.run(
        [python, HERE / script], input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])
