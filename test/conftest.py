import functools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ssp_localization.formats.recordings import read_recording

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("SSP_DATA", Path(__file__).resolve().parents[2] / "shared"))
    if not (folder / "sites").is_dir():
        pytest.skip("the public data sets are absent; set SSP_DATA to their folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def site(data):
    """`site(name)` gives a real site's survey and runs."""

    @functools.cache
    def read(name):
        folder = data / "sites" / name
        return read_recording(folder / "survey.csv.gz"), read_recording(folder / "runs.csv.gz")

    return read


BEACON = """
def parse(text):
    return [api.Sweep([api.Reading("00:00:5e:00:53:01", float(text))], "beacon")]

BEACON = api.Source(None, api.player(parse, api.Remedies("", "")))
"""


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    """The package of docs/api.md with a source added, installed by pip into a folder."""
    page = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
    model, setup = re.findall(r"```\w+\n(.*?)```", page.partition("of your own")[2], re.DOTALL)[:2]
    source, target = tmp_path_factory.mktemp("nearest"), tmp_path_factory.mktemp("installed")
    (source / "nearest.py").write_text(model + BEACON)
    beacon = 'entry_points={"ssp_localization.sources": ["beacon = nearest:BEACON"], '
    (source / "setup.py").write_text(setup.replace("entry_points={", beacon))
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True, capture_output=True)
    return target


@pytest.fixture
def plugin(plugin_folder, monkeypatch):
    """Child processes find that package."""
    monkeypatch.setenv("PYTHONPATH", str(plugin_folder), prepend=os.pathsep)
