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


@pytest.fixture
def guide(tmp_path, monkeypatch):
    """`guide(name, language)` gives a guide's blocks of code. The test runs in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)

    def blocks(name, language="sh"):
        page = (Path(__file__).parents[1] / f"docs/guides/{name}.md").read_text(encoding="utf-8")
        return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)

    return blocks


BEACON = """
def parse(text):
    return [api.Sweep([api.Reading("00:00:5e:00:53:01", float(text))], "beacon")]

BEACON = api.Source(None, api.player(parse, api.Remedies("", "")))
"""


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    """The package of docs/guides/comparing.md with a source added, installed by pip."""
    page = (Path(__file__).parents[1] / "docs/guides/comparing.md").read_text(encoding="utf-8")
    model, setup = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1:]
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
