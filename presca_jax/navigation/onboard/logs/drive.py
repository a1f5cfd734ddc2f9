"""A recorded drive of any kind, as the updates that a robot would have had."""

import contextlib
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.onboard.logs.bags import Bag, Topics
from presca_jax.navigation.onboard.logs.carmen import read_carmen
from presca_jax.navigation.onboard.mapper import Grid, Mapper, Scan

_BAGS = (".bag", ".mcap", ".db3")
_MAX_UNPACKED = 8 << 30


class Drive:
    """`poses` has the robot's x, y and yaw at each scan."""

    def __init__(self, path: Path, topics: Topics) -> None:
        path = path.parent if path.name == "metadata.yaml" else path
        self._bag = Bag(path, topics) if path.is_dir() or path.suffix.lower() in _BAGS else None
        self._scans, self.warnings = ([], self._bag.warnings) if self._bag else read_carmen(path)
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

    def updates(self, mapper: Mapper) -> Iterator[tuple[Scan, Grid | None]]:
        """Each scan with the latest map: the recorded one, or else the `mapper`'s."""
        grid = None
        for event in self._bag.events() if self._bag else self._scans:
            if isinstance(event, Grid):
                grid = event
                continue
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
    if not {".tar", ".tgz"} & {suffix.lower() for suffix in path.suffixes}:
        yield Drive(path, topics)
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with tarfile.open(path) as archive:
                if sum(member.size for member in archive) > _MAX_UNPACKED:
                    raise PrescaError(f"{path} unpacks to over 8 GiB. Unpack it, and name the bag.")
                archive.extractall(folder, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise PrescaError(f"{path} is not a whole tar archive. Unpack what you can.") from error
        files = (each for each in Path(folder).rglob("*") if each.is_file())
        yield Drive(max(files, key=lambda each: each.stat().st_size, default=Path(folder)), topics)
