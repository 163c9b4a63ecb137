"""A bag as one stream of messages, however it was split or compressed."""

from __future__ import annotations

import re
import shutil
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import yaml
import zstandard
from rosbags.rosbag2 import Reader
from rosbags.serde import SerdeError

from ssp_localization.core.errors import SspError
from ssp_localization.formats.atomic import head, is_sqlite
from ssp_localization.formats.bag import NoScansError, salvage
from ssp_localization.formats.bag.types import typestore

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ROS1_MAGIC = b"#ROSBAG"
_UNDECODABLE = (
    SerdeError,
    zstandard.ZstdError,
    struct.error,
    AssertionError,
    IndexError,
    TypeError,
    ValueError,
)
_STORAGE_NAME = re.compile(r".*\.(?:db3|mcap)(?:\.zstd)?")


class DamageError(Exception):
    """A file proved damaged while it was read. Reading the bag again salvages it."""


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    with TemporaryDirectory(prefix="ssp-bag-") as scratch, ExitStack() as stack:
        yield Bag(path.parent if path.name == "metadata.yaml" else path, Path(scratch), stack)


class Bag:
    def __init__(self, path: Path, scratch: Path, stack: ExitStack) -> None:
        self.undecodable, self._scratch = 0, scratch
        files = _storage_files(path) if path.is_dir() else [path]
        self._storages = [_open(file, scratch, stack) for file in files]
        listed, self.recorded = _metadata(path / "metadata.yaml")  # messages by topic
        self._unfinished = path.is_dir() and len(files) != listed
        self.types = {topic: kind for s in self._storages for topic, kind in s.types.items()}
        if not self.recorded and all(storage.counts for storage in self._storages):
            self.recorded = {t: sum(s.counts.get(t, 0) for s in self._storages) for t in self.types}

    @property
    def is_damaged(self) -> bool:
        """Known for certain once the messages have been read."""
        return self._unfinished or any(storage.damaged for storage in self._storages)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        """Decode these topics, and no others, in the order of recording."""
        return ((topic, message) for topic, _, message in self.received(topics))

    def received(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Likewise, with the time in seconds at which the recorder received each message."""
        for topic, nanoseconds, data in self._stored(topics):
            try:
                if data[:4] == _ZSTD_MAGIC:
                    data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                message = typestore().deserialize_cdr(data, self.types[topic])
            except _UNDECODABLE:
                self.undecodable += 1
            else:
                yield topic, nanoseconds / 1e9, message

    def _stored(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        for place, storage in enumerate(self._storages):
            try:
                yield from storage.messages(topics)
            except DamageError as error:
                self._storages[place] = _salvaged(error.args[0], self._scratch)
                raise


class _Intact:
    """A storage file as rosbags reads it. It has many ways to fail on damage, and may skip it."""

    damaged = False

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path = path
        self._reader: Any = Reader.STORAGE_PLUGINS[".db3" if is_sqlite(path) else ".mcap"](path)
        self._reader.open()
        stack.callback(self._reader.close)
        self.types = {each.topic: each.msgtype for each in self._reader.connections}
        self.counts = dict.fromkeys(self.types, 0)
        for each in self._reader.connections:
            self.counts[each.topic] += each.msgcount

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        chosen = [each for each in self._reader.connections if each.topic in topics]
        missing = sum(each.msgcount for each in chosen)
        try:
            for connection, nanoseconds, data in self._reader.messages(chosen) if chosen else ():
                missing -= 1
                yield connection.topic, nanoseconds, data
        except Exception as error:
            raise DamageError(self._path) from error
        if missing:
            raise DamageError(self._path)


def _storage_files(folder: Path) -> list[Path]:
    """In order of their numbers, and without a half-made compressed copy of one."""
    names = {file.name for file in folder.iterdir() if _STORAGE_NAME.fullmatch(file.name)}
    if not names:
        raise NoScansError(
            "the folder holds no .db3 or .mcap file; name a bag's own folder, or a file"
        )
    names -= {f"{name}.zstd" for name in names}
    stems = {re.sub(r"(_\d+)?\.(db3|mcap)(\.zstd)?$", "", name) for name in names}
    if len(stems) > 1 and not (folder / "metadata.yaml").is_file():
        raise SspError(f"the folder holds several bags; name one of {', '.join(sorted(names))}")
    return [folder / name for name in sorted(names, key=lambda name: (len(name), name))]


def _open(path: Path, scratch: Path, stack: ExitStack) -> _Intact | salvage.Sqlite | salvage.Mcap:
    if head(path).startswith(_ZSTD_MAGIC):
        plain = Path(mkdtemp(dir=scratch), path.stem)
        with path.open("rb") as file, plain.open("wb") as copy, suppress(zstandard.ZstdError):
            shutil.copyfileobj(zstandard.ZstdDecompressor().stream_reader(file), copy)
        path = plain
    if not (is_sqlite(path) and salvage.is_unclosed(path)):
        with suppress(Exception):
            if (intact := _Intact(path, stack)).types:
                return intact
    return _salvaged(path, scratch)


def _salvaged(path: Path, scratch: Path) -> salvage.Sqlite | salvage.Mcap:
    magic = head(path, len(salvage.MCAP_MAGIC))
    if is_sqlite(path):
        return salvage.Sqlite(path, scratch)
    if magic.startswith(_ROS1_MAGIC):
        raise SspError("it is a ROS 1 bag; convert it with `rosbags-convert`")
    if salvage.MCAP_MAGIC.startswith(magic) or (path.suffix == ".mcap" and not any(magic)):
        return salvage.Mcap(path)  # also one that was only just created, or whose start is lost
    raise SspError(f"{path.name} is neither SQLite nor MCAP; is it damaged, or no ROS 2 bag?")


def _metadata(path: Path) -> tuple[int, dict[str, int]]:
    """How many files were written and how many messages a topic, if the recorder lived to say."""
    try:
        about = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        topics = about["topics_with_message_count"]
        counts = {topic["topic_metadata"]["name"]: topic["message_count"] for topic in topics}
        return len(about["relative_file_paths"]), counts
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return 0, {}
