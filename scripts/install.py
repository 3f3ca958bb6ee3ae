"""Install the tested requirements into the Python that runs this, with the PyTorch that suits the machine.

It runs before anything is installed, so it uses the standard library alone.
"""

from __future__ import annotations

import importlib.metadata
import platform
import re
import subprocess
import sys
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().parents[1] / "requirements.txt"
TORCH = re.findall(r"^torch==(\S+)", REQUIREMENTS.read_text(encoding="utf-8"), re.MULTILINE)[0]
UV = "uv==0.13.15"  # it knows where PyTorch keeps its CPU builds, which pip doesn't
# Compiling every module takes longer than all the rest. Importing those that the explorer uses is enough.
PIP_INSTALL = ("-m", "pip", "install", "--no-compile")
LARGE_MODULES = "pandas, plotly.graph_objects, scipy.optimize, streamlit, torch._dynamo, transformers.modeling_utils"
OTHER_PYTHON = "To use another Python, delete the folder .venv and name it: make run PYTHON=python3.12"


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this is what tells the user)
        sys.exit(f"The explorer needs Python 3.11 or later, and this is {platform.python_version()}. {OTHER_PYTHON}")
    if not has_torch():
        install_torch()
    print("Installing the other libraries. This takes a few minutes, and happens once.", flush=True)
    require(run(*PIP_INSTALL, "--requirement", str(REQUIREMENTS)))
    print("Preparing them for their first use.", flush=True)
    require(run("-c", f"import {LARGE_MODULES}"))


def has_torch() -> bool:
    """Return whether any build of the tested version is installed, so that a user can choose their own first."""
    return any(found.version.partition("+")[0] == TORCH for found in importlib.metadata.distributions(name="torch"))


def install_torch() -> None:
    offered = offered_builds()
    if f"{TORCH}+cpu" in offered or platform.system() != "Linux":
        print(f"Installing PyTorch {TORCH}, which is a download of up to 200 MB.", flush=True)
    elif has_nvidia_card():
        print(f"Installing PyTorch {TORCH} with CUDA, for your NVIDIA card. That is about 3 GB.", flush=True)
    elif install_cpu_build():
        return
    else:
        print(
            "PyTorch's CPU build couldn't be fetched. Installing its usual build instead, which brings about 3 GB "
            "of CUDA that this machine won't use. Press Ctrl+C if you would rather try again later.",
            flush=True,
        )
    require(run(*PIP_INSTALL, f"torch=={TORCH}"))


def install_cpu_build() -> bool:
    print(f"No NVIDIA card was found. Installing the CPU build of PyTorch {TORCH}, about 200 MB.", flush=True)
    with_uv = ("-m", "uv", "pip", "install", "--python", sys.executable, "--torch-backend", "cpu", f"torch=={TORCH}")
    return run(*PIP_INSTALL, "--quiet", UV) and run(*with_uv)


def offered_builds() -> list[str]:
    """Return the builds of the tested version that pip finds for this machine. Without any, the install ends here."""
    asked = subprocess.run([sys.executable, "-m", "pip", "index", "versions", "torch"], capture_output=True, text=True)
    versions = re.findall(r"[^\s,]+", "".join(re.findall(r"^Available versions:(.*)", asked.stdout, re.MULTILINE)))
    builds = [version for version in versions if version.partition("+")[0] == TORCH]
    if not builds:
        machine = f"Python {platform.python_version()} on {platform.system()} ({platform.machine()})"
        cause = f"Its newest for this machine is {versions[0]}." if versions else "Check that you are online."
        sys.exit(
            f"Nothing was installed, because pip finds no PyTorch {TORCH} for {machine}. {cause}\n"
            f"PyTorch has no current build for Intel Macs, and often none for the newest Python. {OTHER_PYTHON}"
        )
    return builds


def has_nvidia_card() -> bool:
    try:
        return subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).returncode == 0
    except OSError:
        return False


def run(*arguments: str) -> bool:
    """Run this Python with the `arguments`, and return whether it succeeded."""
    return subprocess.run([sys.executable, *arguments]).returncode == 0


def require(succeeded: bool) -> None:
    if not succeeded:
        sys.exit("The install failed, for the reason above. Run it again to go on from where it stopped.")


if __name__ == "__main__":
    main()
