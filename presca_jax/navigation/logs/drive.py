"""A recorded drive of any kind, as the updates that a robot would have had."""

import contextlib
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.logs.bags import Bag, Shot, Topics
from presca_jax.navigation.logs.carmen import read_carmen
from presca_jax.navigation.logs.parts import Parts, find_parts
from presca_jax.navigation.onboard.mapper import Grid, Mapper, Scan

_MAX_UNPACKED = 8 << 30


class Drive:
    """`poses` has the robot's x, y and yaw at each scan."""

    def __init__(self, path: Path, topics: Topics, scratch: Path) -> None:
        """`scratch` is a folder for what must be unpacked."""
        path = path.parent if path.name == "metadata.yaml" else path
        self._bag, self._scans, self.warnings = None, list[Scan](), list[str]()
        if files := find_parts(path):
            self._bag = Bag(Parts(files, scratch), topics)
            self.warnings = self._bag.warnings
        else:
            self._scans, self.warnings = _only_log(path) if path.is_dir() else read_carmen(path)
        events = self._bag.events(maps=False) if self._bag else self._scans
        self.poses = np.array([event.pose for event in events if isinstance(event, Scan)])
        if not len(self.poses):
            raise PrescaError(
                f"{path} holds no laser scan and no map. Give a CARMEN log with FLASER or "
                "ROBOTLASER1 lines, a .bag or .mcap file, or the folder of a ROS 2 bag."
            )

    @property
    def farthest(self) -> tuple[float, float]:
        """The place that is farthest from the start."""
        x, y, _ = self.poses[np.linalg.norm((self.poses - self.poses[0])[:, :2], axis=1).argmax()]
        return float(x), float(y)

    def updates(
        self, mapper: Mapper, see: Callable[[Shot], object] | None = None, every_s: float = 0.0
    ) -> Iterator[tuple[Scan, Grid | None]]:
        """Each scan with the latest map: the recorded one, or else the `mapper`'s.

        `see` is first given the camera's frames up to that scan, at most one in `every_s`.
        """
        if see and not self._bag:
            raise PrescaError("A CARMEN log holds no camera images. Give a bag that has them.")
        shots = self._bag.shots(every_s) if see and self._bag else iter(())
        grid, shot = None, next(shots, None)
        for event in self._bag.events() if self._bag else self._scans:
            if isinstance(event, Grid):
                grid = event
                continue
            while see and shot and shot.time_s <= event.time_s:
                see(shot)
                shot = next(shots, None)
            if not (self._bag and self._bag.topics.map):
                mapper.add(event)
                grid = mapper.grid
            yield event, grid

    def frames(self, every_s: float) -> Iterator[np.ndarray]:
        return self._bag.frames(every_s) if self._bag else iter(())


@contextlib.contextmanager
def open_drive(path: Path, topics: Topics = Topics()) -> Iterator[Drive]:  # noqa: B008
    """Data sets often come as a tar archive of one drive, and that is opened too."""
    if not path.exists():
        raise PrescaError(f"The log {path} does not exist.")
    with tempfile.TemporaryDirectory() as scratch:
        if path.is_file() and {".tar", ".tgz"} & {suffix.lower() for suffix in path.suffixes}:
            path = _extracted(path, Path(scratch, path.name))
        yield Drive(path, topics, Path(scratch))


def _extracted(path: Path, folder: Path) -> Path:
    folder.mkdir()
    try:
        with tarfile.open(path) as archive:
            if sum(member.size for member in archive) > _MAX_UNPACKED:
                raise PrescaError(f"{path} unpacks to over 8 GiB. Unpack it, and name the bag.")
            archive.extractall(folder, filter="data")
    except (tarfile.TarError, EOFError) as error:
        raise PrescaError(f"{path} is not a whole tar archive. Unpack what you can.") from error
    return folder


def _only_log(folder: Path) -> tuple[list[Scan], list[str]]:
    """Of the one file in it that has CARMEN's scans."""
    logs = {}
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        with contextlib.suppress(PrescaError):  # it is no text
            if (log := read_carmen(file))[0]:
                logs[file.name] = log
        if len(logs) > 1:
            raise PrescaError(f"{folder.name} holds several logs: {', '.join(logs)}. Name one.")
    return next(iter(logs.values()), ([], []))
