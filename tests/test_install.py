"""Which PyTorch the install script fetches, and what the package asks for. A folder stands in for pip's index."""

import os
import tomllib

import pytest
from packaging.requirements import Requirement

from scripts import install

CPU, USUAL = f"{install.TORCH}+cpu-py3-none-any", f"{install.TORCH}-py3-none-any"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives the list of the commands that the script would run to install something. None of them is run."""

    def set_up(*wheels, system="Linux", card=False, cpu_index=True):
        for wheel in wheels:
            (tmp_path / f"torch-{wheel}.whl").touch()
        if card:
            (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n")
            (tmp_path / "nvidia-smi").chmod(0o755)
        pip = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
        for name, value in (pip | {"PATH": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        commands = []

        def run(*command):
            commands.append(" ".join(command[1:]))
            return cpu_index or command[1] != "uv"

        monkeypatch.setattr(install, "run", run)
        monkeypatch.setattr(install, "has_torch", lambda: False)
        monkeypatch.setattr(install.platform, "system", lambda: system)
        return commands

    return set_up


@pytest.mark.parametrize(
    ("wheels", "kind", "fetchers", "said"),
    [
        ([USUAL], {}, ["uv"], "CPU build of PyTorch"),
        ([USUAL], {"cpu_index": False}, ["uv", "pip"], "3 GB of CUDA"),
        ([USUAL], {"card": True}, ["pip"], "for your NVIDIA card"),
        ([USUAL], {"system": "Darwin"}, ["pip"], "200 MB"),
        ([USUAL, CPU], {}, ["pip"], "200 MB"),
    ],
)
def test_cuda_is_fetched_only_for_a_card_or_with_a_warning(machine, capsys, wheels, kind, fetchers, said):
    commands = machine(*wheels, **kind)
    install.main()
    fetching = [command for command in commands if command.endswith(f"torch=={install.TORCH}")]
    assert [command.split()[0] for command in fetching] == fetchers and said in capsys.readouterr().out
    assert all("--torch-backend cpu" in command for command in fetching if command.startswith("uv"))
    assert commands[-2].endswith("requirements.txt")


def test_without_a_wheel_for_this_machine_nothing_is_installed(machine):
    commands = machine("2.2.2-py3-none-any", f"{install.TORCH}-cp27-cp27m-win32")
    with pytest.raises(SystemExit, match=r"Nothing was installed.* newest for this machine is 2\.2\.2"):
        install.main()
    assert commands == []


def test_the_package_asks_for_ranges_that_hold_the_tested_versions():
    project = tomllib.loads(install.REQUIREMENTS.with_name("pyproject.toml").read_text())["project"]
    ranges = {found.name: found.specifier for found in map(Requirement, project["dependencies"])}
    tested = dict(line.split("==") for line in install.REQUIREMENTS.read_text().split())
    assert ranges.keys() == tested.keys()
    assert [name for name, version in tested.items() if version not in ranges[name]] == []
    assert all(">=" in {bound.operator for bound in bounds} for bounds in ranges.values())
