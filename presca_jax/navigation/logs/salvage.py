"""Reads a bag from its start, for one whose recorder was killed before it wrote the index."""

import bz2
import contextlib
import io
import sqlite3
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_MCAP_MAGIC, _MCAP_CHUNK = b"\x89MCAP0\r\n", 6
_CHUNK_NUMBERS = 28  # bytes: two times, a size and a checksum


class Raw(NamedTuple):
    topic: str
    kind: str  # such as sensor_msgs/msg/LaserScan, or sensor_msgs/LaserScan
    received_ns: int  # by the recorder's clock
    data: bytes
    is_ros1: bool


def salvage(file: Path, suffix: str) -> Iterator[Raw]:
    """The messages up to the first that is not whole."""
    with contextlib.suppress(Exception):  # each decoder has its own way to meet the cut
        yield from {".bag": _ros1, ".mcap": _mcap, ".db3": _sqlite}[suffix](file)


def _ros1(path: Path) -> Iterator[Raw]:
    import lz4.frame

    unpack = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}
    connections: dict[bytes, tuple[str, str]] = {}

    def records(stream: BinaryIO) -> Iterator[Raw]:
        while header := _fields(_block(stream)):
            data = _block(stream, may_be_cut=header[b"op"] == _CHUNK)
            if header[b"op"] == _CHUNK:
                packer = unpack.get(header[b"compression"])
                yield from records(io.BytesIO(packer().decompress(data) if packer else data))
            elif header[b"op"] == _CONNECTION:
                kind = _fields(data)[b"type"].decode()
                connections[header[b"conn"]] = header[b"topic"].decode(), kind
            elif header[b"op"] == _MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                time_ns = seconds * 10**9 + nanoseconds
                yield Raw(*connections[header[b"conn"]], time_ns, data, is_ros1=True)

    with path.open("rb") as file:
        if file.readline(20) == b"#ROSBAG V2.0\n":
            yield from records(file)


def _block(stream: BinaryIO, *, may_be_cut: bool = False) -> bytes:
    (length,) = struct.unpack("<I", stream.read(4) or bytes(4))
    if len(data := stream.read(length)) < length and not may_be_cut:
        raise EOFError
    return data


def _fields(header: bytes) -> dict[bytes, bytes]:
    stream = io.BytesIO(header)
    return dict(field.split(b"=", 1) for field in iter(lambda: _block(stream), b""))


def _mcap(path: Path) -> Iterator[Raw]:
    from mcap.records import Channel, Message, Schema
    from mcap.stream_reader import StreamReader

    schemas: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        for stream in _mcap_records(file):
            reader = StreamReader(io.BytesIO(stream), skip_magic=True)
            with contextlib.suppress(Exception):  # it reads on, for a footer
                for record in reader.records:
                    if isinstance(record, Schema):
                        schemas[record.id] = record.name
                    elif isinstance(record, Channel):
                        channels[record.id] = record
                    elif isinstance(record, Message):
                        channel = channels[record.channel_id]
                        kind, is_ros1 = (
                            schemas[channel.schema_id],
                            channel.message_encoding == "ros1",
                        )
                        yield Raw(channel.topic, kind, record.log_time, record.data, is_ros1)


def _mcap_records(file: BinaryIO) -> Iterator[bytes]:
    """Each record, or what unpacks of a chunk's. The library would drop a chunk that is cut."""
    import lz4.frame
    import zstandard

    unpack: Any = {
        b"zstd": zstandard.ZstdDecompressor().decompressobj,
        b"lz4": lz4.frame.LZ4FrameDecompressor,
    }
    file.read(len(_MCAP_MAGIC))
    while (head := file.read(9)) and head != _MCAP_MAGIC:
        opcode, length = struct.unpack("<BQ", head)
        body = file.read(length)
        if opcode == _MCAP_CHUNK:
            fields = io.BytesIO(body[_CHUNK_NUMBERS:])
            packer, records = unpack.get(_block(fields)), fields.read()[8:]
            head, body = b"", packer().decompress(records) if packer else records
        yield _whole_records(head + body)


def _whole_records(stream: bytes) -> bytes:
    end = 0
    while (after := end + 9 + int.from_bytes(stream[end + 1 : end + 9], "little")) <= len(stream):
        end = after
    return stream[:end]


def _sqlite(path: Path) -> Iterator[Raw]:
    with contextlib.closing(
        sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
    ) as db:
        db.execute("PRAGMA writable_schema = ON")  # or a file that is too short is refused whole
        topics = {n: names for n, *names in db.execute("SELECT id, name, type FROM topics")}
        rows = db.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
        for topic, time_ns, data in rows:
            yield Raw(topics[topic][0], topics[topic][1], time_ns, data, is_ros1=False)
