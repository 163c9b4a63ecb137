"""Reading a storage file that rosbags refuses: one that is cut off, unclosed or damaged."""

from __future__ import annotations

import io
import mmap
import re
import shutil
import sqlite3
import struct
import zlib
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Schema, Statistics

from ssp_localization.formats.atomic import head

MCAP_MAGIC = b"\x89MCAP0\r\n"

_RECORD = struct.Struct("<BQ")  # opcode, length
_CHUNK = struct.Struct("<16xQII")  # size and CRC of its records, length of the compression's name
_LOG_TIME = slice(6, 14)  # in a message record
_MESSAGE_DATA = 22  # bytes into a message record
_ANY_RECORD = re.compile(rb"[\x01-\x0f](?:(?!\0{4}).{4}\0{4}|.{0,7}\Z)", re.DOTALL)
_DATA_RECORD = re.compile(rb"[\x03-\x06](?!\0{4}).{4}\0{4}", re.DOTALL)
_MALFORMED = (McapError, struct.error, ValueError, RuntimeError, zstandard.ZstdError)
_DESCRIPTIONS: dict[int, Any] = {
    Opcode.SCHEMA: Schema,
    Opcode.CHANNEL: Channel,
    Opcode.STATISTICS: Statistics,
}

Records = Generator[tuple[int, Any], None, bool]  # opcodes and contents; then whether any was lost


def is_unclosed(path: Path) -> bool:
    """Whether an SQLite file has a write-ahead log or half a page; rosbags notices neither."""
    return _has_log(path) or path.stat().st_size % _page_size(path) > 0


class Sqlite:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.counts: dict[str, int] = {}  # the file keeps none
        self._path, self._options, self._size = path, "?immutable=1", path.stat().st_size
        page, pages = _page_size(path), int.from_bytes(head(path)[28:32], "big")
        self.damaged = self._size < page * pages and not _has_log(path)
        if is_unclosed(path):
            # Replaying the log writes, and SQLite would fill up half a page with zeros.
            self._path = Path(shutil.copyfile(path, scratch / f"whole-{path.name}"))
            with self._path.open("r+b") as copy:
                copy.truncate(self._size - self._size % page)
            if _has_log(path):
                log = Path(shutil.copyfile(f"{path}-wal", f"{self._path}-wal"))
                self._options, self._size = "", self._size + log.stat().st_size
        topics = list(self._rows("topics", "name, type"))
        self._names = {number: name for number, name, _ in topics}
        self.types = {name: kind for _, name, kind in topics}

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        wanted = ",".join(str(number) for number, name in self._names.items() if name in topics)
        columns = f"topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data END"
        rows = self._rows("messages", columns)
        return ((self._names[i], time, data) for _, i, time, data in rows if data)

    def _rows(self, table: str, columns: str) -> Iterator[Any]:
        """By rising id. Where a page is unreadable, ask for later ids until one can be found."""
        uri, start, found = self._path.resolve().as_uri() + self._options, 1, 0
        query = f"SELECT id, {columns} FROM {table} WHERE id"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            # With this, SQLite opens a file that is shorter than its header says.
            with suppress(sqlite3.DatabaseError):
                database.execute("PRAGMA writable_schema = ON")
            while start < self._size:  # a row takes more than a byte
                with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                    for row in database.execute(f"{query} >= ? ORDER BY id", (start,)):
                        start = found = max(start, row[0]) + 1
                        yield row
                    return
                self.damaged = True
                with suppress(sqlite3.DatabaseError, UnicodeDecodeError):  # a cursor reads ahead
                    yield from database.execute(f"{query} = ?", (start,))
                start += 1 + (start - found) // 1000  # ever faster through a long gap


def _has_log(path: Path) -> bool:
    log = Path(f"{path}-wal")
    return log.is_file() and log.stat().st_size > 0


def _page_size(path: Path) -> int:
    size = int.from_bytes(head(path)[16:18], "big")
    return size if size > 1 else 65536


class Mcap:
    def __init__(self, path: Path) -> None:
        self.damaged, self._path = False, path
        found: list[Any] = []
        for opcode, content in self._records():
            if opcode in _DESCRIPTIONS:
                with suppress(*_MALFORMED):
                    found.append(_DESCRIPTIONS[opcode].read(ReadDataStream(io.BytesIO(content))))
        schemas = {each.id: each.name for each in found if isinstance(each, Schema)}
        channels = [each for each in found if isinstance(each, Channel)]
        self._names = {channel.id: channel.topic for channel in channels}
        self.types = {channel.topic: schemas.get(channel.schema_id, "") for channel in channels}
        self.counts = {
            self._names.get(number, ""): count
            for each in found
            if isinstance(each, Statistics)
            for number, count in each.channel_message_counts.items()
        }

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        for opcode, content in self._records():
            topic = self._names.get(int.from_bytes(content[:2], "little"), "")
            if opcode == Opcode.MESSAGE and topic in topics:
                yield topic, int.from_bytes(content[_LOG_TIME], "little"), content[_MESSAGE_DATA:]

    def _records(self) -> Iterator[tuple[int, bytes]]:
        if not (size := self._path.stat().st_size):
            self.damaged = True
            return
        with (
            self._path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            is_closed = data[-len(MCAP_MAGIC) :] == MCAP_MAGIC
            lost = yield from _walk(data, len(MCAP_MAGIC), size - is_closed * len(MCAP_MAGIC))
        self.damaged = lost or not is_closed


def _walk(data: Any, start: int, end: int) -> Records:
    """A record is whole if another starts where it ends. After any other, search for the next."""
    lost = False
    while start + _RECORD.size <= end:
        opcode, length = _RECORD.unpack_from(data, start)
        content, stop = start + _RECORD.size, start + _RECORD.size + length
        is_record = _ANY_RECORD.match(data, start, end)
        if is_record and opcode == Opcode.CHUNK and (chunk := _chunk(data, content, length)):
            lost |= yield from _unpack(*chunk)
        elif is_record and (stop == end or _ANY_RECORD.match(data, stop, end)):
            yield opcode, data[content:stop]
        else:
            lost, following = True, _DATA_RECORD.search(data, start + 1, end)
            stop = following.start() if following else end
        start = stop
    return lost or start != end


def _chunk(data: Any, start: int, length: int) -> tuple[bytes, bytes, int, int] | None:
    """Its stored records, compression, size and CRC, unless its own lengths contradict it."""
    with suppress(struct.error):
        size, crc, named = _CHUNK.unpack_from(data, start)
        name, stored = start + _CHUNK.size, start + _CHUNK.size + named + 8
        if named <= 4 and struct.unpack_from("<Q", data, stored - 8)[0] == start + length - stored:
            return data[stored : start + length], data[name : name + named], size, crc
    return None


def _unpack(stored: bytes, compression: bytes, size: int, crc: int) -> Records:
    data = _decompress(stored, compression)
    if len(data) == size and crc in (0, zlib.crc32(data)):
        return (yield from _walk(data, 0, size))
    if compression:  # nothing after a block of zeros can be trusted
        data = _decompress(stored.partition(bytes(512))[0], compression)
    records = list(_walk(data, 0, len(data)))
    # Records that fill the chunk although its CRC is wrong hide the damage among them.
    if sum(_RECORD.size + len(content) for _, content in records) < size:
        yield from records
    return True


def _decompress(stored: bytes, compression: bytes) -> bytes:
    """As far as the data goes."""
    with suppress(*_MALFORMED):
        if compression == b"zstd":
            return zstandard.ZstdDecompressor().decompressobj().decompress(stored)
        return lz4.frame.LZ4FrameDecompressor().decompress(stored) if compression else stored
    return b""
