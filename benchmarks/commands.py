"""CPU time of each command, with start-up: python -m benchmarks.commands [usual|tenfold|limits]"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measuring import show
from benchmarks.plan import SIZE, write_map
from benchmarks.sites import DATA, SITES, read_site
from ssp_localization.api import Recording, write_table

REPEATS = int(os.environ.get("REPEATS", "3"))  # the fastest counts

# What a user would write without this package.
SCRIPT = """
import sys
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

survey, runs = map(pd.read_csv, sys.argv[1:])
names = [name for name in survey if ":" in name]
knn = KNeighborsRegressor(3, weights="distance").fit(survey[names].fillna(-100), survey[["x", "y"]])
knn.predict(runs.reindex(columns=names).fillna(-100))
"""
SSP = "import sys; from ssp_localization.cli.main import main; sys.exit(main())"
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"


def cost(program: str, *arguments: object, code: int = 0) -> tuple[float, float]:
    """Seconds of CPU and peak MB of a Python program."""
    costs = []
    for _ in range(REPEATS):
        before = os.times()
        command = [sys.executable, "-c", PEAK + program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        peak = int(re.findall(r"VmHWM:\s*(\d+)", done.stdout)[0]) / 1024
        costs.append((sum(os.times()[2:4]) - sum(before[2:4]), peak))
    return min(costs)


def commands(survey: Path, runs: Path, folder: Path, site: str) -> dict[str, list[object]]:
    radio_map, speed = folder / "site.map", ("--max-speed", SITES[site])
    evaluate = ["evaluate", radio_map, runs, "-o", folder, *speed]
    return {
        "fit": ["fit", survey, "-o", radio_map],
        "info": ["info", survey],
        "locate": ["locate", radio_map, runs, "-o", folder / "fixes.csv", *speed],
        "evaluate": evaluate,
        "evaluate --survey": [*evaluate, "--survey", survey],
        "export": ["export", survey, "-o", folder / "exported.csv", "--force"],
    }


def usual(folder: Path) -> None:
    read_site("few-aps")  # exits if the sites are absent
    tables = [DATA / "sites/three-floors" / f"{name}.csv.gz" for name in ("survey", "runs")]
    unit, memory = cost(SCRIPT, *tables)

    def rows() -> Iterator[list[str]]:
        yield ["The script", f"{unit:.2f}", "1", f"{memory:.0f}"]
        for name, line in {
            "--help": ["--help"],
            **commands(*tables, folder, "three-floors"),
        }.items():
            seconds, megabytes = cost(SSP, *line)
            yield [f"`ssp {name}`", f"{seconds:.2f}", f"{seconds / unit:.2f}", f"{megabytes:.0f}"]

    show(["On three-floors", "CPU, s", "Relative to the script", "MB"], rows())


def renamed(bssids: tuple[str, ...], copy: int) -> tuple[str, ...]:
    return tuple(f"{copy:02x}{bssid[2:]}" for bssid in bssids)


def tiled(recording: Recording, copies: int, step: float) -> Recording:
    """Copies side by side, each with access points and runs of its own."""
    return Recording(
        tuple(
            sample._replace(
                scan=replace(sample.scan, bssids=renamed(sample.scan.bssids, copy)),
                pose=sample.pose._replace(x=sample.pose.x + copy * step),
                run=f"{copy}{sample.run}",
            )
            for copy in range(copies)
            for sample in recording
        )
    )


def tenfold(folder: Path, site: str = "robot-corridor") -> None:
    survey, runs = read_site(site)
    step, lines = np.ptp(survey.positions[:, 0]) + 10, []
    for copies in (1, 10):
        tables = folder / f"survey{copies}.csv", folder / f"runs{copies}.csv"
        for recording, table in zip((survey, runs), tables, strict=True):
            write_table(tiled(recording, copies, step), table)
        (results := folder / str(copies)).mkdir()
        write_table(tiled(runs.select(range(60)), copies, step), results / "short.csv")
        study = ["study", tables[0], results / "short.csv", "-o", results / "study"]
        study += ["--learned", "none"]
        radio_map, other = results / "site.map", ("--force", "-o")
        lines.append(
            {"The script": list(tables)}
            | commands(*tables, results, site)
            | {
                "slam": ["slam", tables[0], *other, results / "closed.survey"],
                "update": ["update", radio_map, tables[1], *other, results / "updated.map"],
                "align": ["align", radio_map, tables[1], *other, results / "aligned.map"],
                "ground": ["ground", radio_map, *other, results / "ground.yaml"],
                "label": ["label", tables[0], "--floor", 0, *other, results / "floor.survey"],
                "study": study,
            }
        )

    def rows() -> Iterator[list[str]]:
        for name in lines[0]:
            program, label = (SCRIPT, name) if name == "The script" else (SSP, f"`ssp {name}`")
            (small, _), (large, megabytes) = (cost(program, *each[name]) for each in lines)
            figures = f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}", f"{megabytes:.0f}"
            yield [label, *figures]

    show([f"On {site}", "CPU, s", "Ten times the site", "Times slower", "MB"], rows())


def limits(folder: Path) -> None:
    rows = {
        "1,000,001 scans": ("time,ap1", (f"{n},-50" for n in range(1_000_001))),
        "The same, long": ("time,bssid,rssi", (f"{n},a,-50" for n in range(1_000_001))),
        "20,000,001 lines": ("time,bssid,rssi", ["\n".join(["1,a,-50"] * 100_000)] * 200),
        "20,001 columns": (",".join(f"ap{n}" for n in range(20_001)), ["-50," * 20_001] * 100),
    }
    lines: dict[str, list[object]] = {}
    for number, (name, (header, body)) in enumerate(rows.items()):
        with (table := folder / f"limit{number}.csv").open("w") as file:
            print(header, *body, sep="\n", file=file)
        lines[name] = ["export", table, "-o", folder / "refused.csv"]
    write_map(np.full((SIZE, SIZE), 254, np.uint8), hall := folder / "hall.yaml")
    lines["A plan of 160,000 points"] = ["plan", hall, "--spacing", 0.5, "-o", folder / "plan.yaml"]
    costs = ((name, cost(SSP, *line, code=1)) for name, line in lines.items())
    show(["Refusing", "CPU, s", "MB"], ([name, f"{s:.1f}", f"{mb:.0f}"] for name, (s, mb) in costs))


if __name__ == "__main__":
    parts = {"usual": usual, "tenfold": tenfold, "limits": limits}
    with TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
