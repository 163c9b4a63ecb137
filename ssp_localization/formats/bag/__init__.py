"""ROS 2 bags, without ROS. rosbags and mcap are imported only when a bag is opened."""

import importlib
from pathlib import Path
from types import ModuleType

from ssp_localization.core.errors import SspError
from ssp_localization.core.recording import Recording
from ssp_localization.formats.association import PoseLogs
from ssp_localization.formats.atomic import is_sqlite
from ssp_localization.formats.settings import ReadSettings

_SUFFIXES = (".mcap", ".db3", ".zstd", ".bag")


class NoScansError(SspError):
    """The bag has no scan to read."""


def is_bag(path: Path) -> bool:
    """A bag's folder, or one of its files. Rule out a survey file first: it is SQLite too."""
    named = path.suffix.lower() in _SUFFIXES or path.name == "metadata.yaml"
    return path.is_dir() or (path.is_file() and (named or is_sqlite(path)))


def read_bag(path: Path, settings: ReadSettings, *, truth: bool = True) -> Recording:
    return _module("reader").read_bag(path, settings, truth)


def read_bag_poses(path: Path, settings: ReadSettings, *, truth: bool, odometry: bool) -> PoseLogs:
    """Its poses alone. Raise if it has none of those that are asked for."""
    return _module("reader").read_poses(path, settings, truth, odometry)


def write_bag_file(recording: Recording, path: Path) -> None:
    """A bag as one .mcap or .db3 file, without a folder."""
    _module("writer").write_bag_file(recording, path)


def write_bag(recording: Recording, folder: str | Path, storage: str = "sqlite3") -> None:
    """A new bag of scans, odometry and ground truth. Humble plays `mcap` only with a plug-in."""
    _module("writer").write_bag(recording, Path(folder), storage)


def _module(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise SspError(
            f"bags need {error.name}; run `python3 -m venv --system-site-packages ~/ssp-env && "
            ". ~/ssp-env/bin/activate && pip install rosbags mcap`, and then this command again"
        ) from error
