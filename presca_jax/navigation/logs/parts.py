"""The files of one bag, which a recorder may have split, compressed or left unfinished."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from presca_jax.concepts.photos.images import natural_order
from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError
from presca_jax.navigation.logs.salvage import Raw, salvage

_PART = re.compile(r"[^.].*(\.bag|\.mcap|\.db3)(\.active|\.zstd)?", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def find_parts(path: Path) -> list[Path]:
    """The file itself, or those in or below a folder. None if it is no bag."""
    files = path.rglob("*") if path.is_dir() else [path]
    parts = [each for each in files if _PART.fullmatch(each.name) and each.is_file()]
    parts = [each for each in parts if each.parent == path] or parts
    if len(folders := sorted({each.parent for each in parts})) > 1:
        raise PrescaError(
            f"The log holds several bags, such as {folders[0].name} and {folders[1].name}. Name "
            "the folder of one."
        )
    # A recorder that was killed while it compressed a part leaves both.
    parts = [each for each in parts if each.with_suffix("") not in parts]
    return sorted(parts, key=lambda each: natural_order(each.name))


class Parts:
    """Each file is read by itself, so that neither a lost one nor lost metadata costs the rest."""

    def __init__(self, files: list[Path], scratch: Path) -> None:
        self.names, listed = [each.name for each in files], _listed(files[0].parent)
        self.is_listed = set(self.names) <= set(listed)
        """Whether the recorder's own metadata says that these are one drive."""
        self._files = [_unpacked(each, scratch) for each in files]
        self._is_whole = [_is_whole(each) for each in self._files]
        self.warnings = [
            f"{name} is cut short or has no index. It was read as far as it goes."
            for name, is_whole in zip(self.names, self._is_whole, strict=True)
            if not is_whole
        ]
        if not set(self.names).isdisjoint(listed) and (
            unread := [n for n in listed if n not in self.names]
        ):
            self.warnings.append(f"The bag was read without {', '.join(unread)}.")

    def messages(self, topic: str | None = None) -> Iterator[tuple[int, Raw]]:
        """Each with the number of its part, in the same order at every call."""
        for number, (file, is_whole) in enumerate(zip(self._files, self._is_whole, strict=True)):
            for raw in _indexed(file, topic) if is_whole else salvage(file, _suffix(file)):
                if topic in (None, raw.topic):
                    yield number, _decompressed(raw)


def _listed(folder: Path) -> list[str]:
    """The parts that a ROS 2 bag's metadata lists, if it has any that can be read."""
    try:
        described = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        listed = described["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(each).name for each in listed]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".active")).suffix


def _unpacked(file: Path, scratch: Path) -> Path:
    if file.suffix.lower() != ".zstd":
        return file
    zstandard = require("zstandard", "ros")
    with (
        file.open("rb") as packed,
        (scratch / file.stem).open("wb") as plain,
        contextlib.suppress(zstandard.ZstdError),  # what came before is salvaged
    ):
        zstandard.ZstdDecompressor().copy_stream(packed, plain)
    return scratch / file.stem


def _decompressed(raw: Raw) -> Raw:
    """ROS 2 can compress each message. No CDR begins as that does."""
    if raw.is_ros1 or raw.data[:4] != _ZSTD_MAGIC:
        return raw
    zstandard = require("zstandard", "ros")
    try:
        return raw._replace(data=zstandard.ZstdDecompressor().decompressobj().decompress(raw.data))
    except zstandard.ZstdError as error:
        raise PrescaError(f"A compressed message on {raw.topic} is damaged.") from error


def _is_whole(file: Path) -> bool:
    require("rosbags", "ros")
    try:
        for _ in _indexed(file, None):
            pass
    except Exception:  # rosbags, SQLite and the decompressors share no narrower base class
        return False
    return True


def _indexed(file: Path, topic: str | None) -> Iterator[Raw]:
    is_ros1 = _suffix(file) == ".bag"
    with require("rosbags.rosbag1" if is_ros1 else "rosbags.rosbag2", "ros").Reader(file) as bag:
        if wanted := [each for each in bag.connections if topic in (None, each.topic)]:
            for connection, time_ns, data in bag.messages(wanted):
                is_own = is_ros1 or connection.ext.serialization_format == "ros1"
                yield Raw(connection.topic, connection.msgtype, time_ns, data, is_own)
