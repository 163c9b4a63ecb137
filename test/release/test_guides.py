"""The guides' commands as they are written, and the links of all pages."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_comparing_your_own_method(guide, tmp_path, monkeypatch):
    files = "strongest.py", "nearest/nearest.py", "nearest/setup.py"
    Path("nearest").mkdir()
    for name, code in zip(files, guide("comparing", "python"), strict=True):
        Path(name).write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"), prepend=os.pathsep)
    programs = f"""
        python() {{ "{sys.executable}" "$@"; }}
        ssp() {{ python -m ssp_localization.cli.main "$@"; }}
        pip() {{ python -m pip "$@" --no-index --no-build-isolation --target installed; }}
    """
    subprocess.run(["bash", "-ec", "\n".join([programs, *guide("comparing")])], check=True)

    with Path("study/methods.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["site"] == "second"]
    errors = {(row["method"], row["variant"]): float(row["mean_error_all"]) for row in rows}
    assert errors["nearest", "adaptive with odometry"] < errors["nearest", "without SSP"]
    assert errors["nearest", "without SSP"] < errors["strongest", "given estimates"]
    assert Path("study/methods.pdf").is_file()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
