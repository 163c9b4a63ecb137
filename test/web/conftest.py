"""`ssp view` in a process of its own, on a map made from odometry alone."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.floor_plan import floor_plan
from ssp_localization import api
from ssp_localization.core.places import as_complex, as_pairs
from ssp_localization.mapping.rigid import fit_motion

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def surveyed(tmp_path_factory):
    """A folder with `office.map`, `plan.png` and `drive.csv`, which has no ground truth.

    `on_map` takes a position in the building to the map's frame, which began with the odometry.
    """
    folder, (survey, run, _) = tmp_path_factory.mktemp("surveyed"), api.simulate("robot")
    by_wheels = tuple(s._replace(pose=s.odometry, odometry=None, room="") for s in survey)
    radio_map = api.fit(replace(survey, samples=by_wheels, frame="odom"))
    api.save_map(radio_map, folder / "office.map")
    floor_plan().save(folder / "plan.png")
    blind = tuple(sample._replace(pose=None, room="") for sample in run)
    api.write_table(replace(run, samples=blind), folder / "drive.csv")
    pairs = [
        (s.pose[:2], e.pose[:2])
        for s, e in zip(run, api.locate(radio_map, run), strict=True)
        if e.pose
    ]
    motion = fit_motion(*as_complex(np.array(pairs)).T)

    def on_map(x, y):
        return as_pairs(motion(np.array(complex(x, y)))).tolist()

    return SimpleNamespace(folder=folder, run=run, on_map=on_map)


@pytest.fixture
def folder(surveyed, tmp_path):
    return shutil.copytree(surveyed.folder, tmp_path / "site")


class View(subprocess.Popen):
    def __init__(self, folder, *arguments, port=0, **variables):
        command = [sys.executable, "-m", "ssp_localization.cli.main", "view", "office.map"]
        super().__init__(
            [*command, *arguments, "--port", str(port)],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT), "SSP_TOKEN": ""} | variables,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        found = re.search(r"http://[\d.]+:(\d+)\S*", self.stdout.readline())
        assert found, self.stderr.read()
        self.url, self.port = found[0], int(found[1])

    def send(self, scans, device):
        """Write scans to its standard input, as `ssp scan` prints them."""
        for scan in scans:
            line = {"stamp": scan.stamp, "device": device, **scan.printed()}
            print(json.dumps(line), file=self.stdin, flush=True)

    def stop(self):
        if self.returncode is None:
            self.terminate()
            assert "Traceback" not in self.communicate(timeout=30)[1]


@pytest.fixture
def view(folder):
    """`view(*arguments)` starts `ssp view office.map` in the folder."""
    started = []

    def start(*arguments, **options):
        started.append(View(folder, *arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.stop()
