"""Reads maps: npz, ROS map_server, MovingAI, plain images and the paper's pickles."""

import dataclasses
import math
import pickle
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps import map_images
from presca_jax.navigation.maps.flooring import floored_office
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.map_images import MAX_SIDE, check_size
from presca_jax.navigation.maps.maze import ROOM_FOR_M, maze_on_the_host
from presca_jax.navigation.maps.world import CLUTTER, FLOOR, GREEN_PATH, RADIUS_M, WALL
from presca_jax.storage.files import read_text

ARRAYS = (".npz", ".pickle", ".pkl")
"""The kinds of file that can hold a green path."""
_GENERATED = re.compile(r"(maze|office)(?::(\d{1,9}))?")
_MAX_BYTES = 2 << 30
_CLUTTER_LABEL = 1
_IMAGES = (".png", ".pgm", ".pbm", ".ppm", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff")


def read_map(
    source: str | Path, resolution: float | None = None, radius_m: float = RADIUS_M
) -> GridMap:
    """A map file, by its suffix, or the generated `maze:N` or `office:N`.

    `resolution`, in metres per cell, is for files that do not state theirs. Tasks on the map
    leave room for a robot of `radius_m`.
    """
    if generated := _GENERATED.fullmatch(str(source)):
        return _generated(generated[1], int(generated[2] or 0), radius_m)
    path = Path(source)
    suffix = path.suffix.lower()
    if path.is_dir():
        raise PrescaError(
            f"{path} is a folder. Name the map in it; for ROS, that is the YAML file."
        )
    if not path.is_file():
        raise PrescaError(f"The map {path} does not exist. Generated ones are maze:N and office:N.")
    origin, graded = (0.0, 0.0, 0.0), 0
    stated: Any = None
    warnings: tuple[str, ...] = ()
    if suffix in (".yaml", ".yml"):
        cells, stated, origin, warnings, _, graded = map_images.read_ros(path)
    elif suffix in ARRAYS:
        stored = read_arrays(path) if suffix == ".npz" else _read_pickle(path)
        cells, stated = _from_arrays(path, stored), stored.get("resolution")
    elif suffix == ".map":
        cells = _read_movingai(path)
    elif suffix in _IMAGES:
        cells = map_images.read_plain(path)
    else:
        raise PrescaError(
            f"{path} is not a kind of map that presca reads: .npz, .yaml (ROS), .map (MovingAI), "
            f".pickle, or an image ({', '.join(_IMAGES)})."
        )
    resolution = _resolution(path, stated, resolution)
    return GridMap(str(path), cells, resolution, origin, warnings, radius_m=radius_m, graded=graded)


def read_plan(source: str | Path, like: GridMap | None = None) -> GridMap:
    """A floor plan. A picture, which states no size or place, has those of the map it is `like`."""
    is_bare = Path(source).suffix.lower() in (*_IMAGES, ".map") and Path(source).is_file()
    if is_bare and like is None:
        raise PrescaError(
            f"The plan {source} does not say how large a cell is, or where it lies in the map. "
            "Give a ROS map's YAML file that names it, with `resolution` and `origin`."
        )
    try:
        plan = read_map(source, like.resolution if like and is_bare else None)
        plan = dataclasses.replace(plan, origin=like.origin) if like and is_bare else plan
        plan.simulated  # noqa: B018 (it refuses a plan that is too large)
    except PrescaError as error:
        raise PrescaError(f"The plan cannot be used. {error}") from error
    return plan


def generated_kind(source: str) -> str | None:
    found = _GENERATED.fullmatch(source)
    return found[1] if found else None


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays in a user's npz file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise PrescaError(f"{path} unpacks to more than the limit of 2 GiB.")
        with np.load(path) as file:
            # Arrays of objects would need unpickling. Maps keep only their label names that way.
            return {name: file[name] for name in file if name != "semantic_labels"}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise PrescaError(f"{path} is not a readable npz file: {error}.") from error


def _generated(kind: str, index: int, radius_m: float) -> GridMap:
    world = (maze_on_the_host if kind == "maze" else floored_office)("demo", index)
    cells, (rows, cols), start, goal = map(np.asarray, world[:4])
    task = (int(start[0]), int(start[1])), (int(goal[0]), int(goal[1]))
    known: Any = {"task": task, "least_side": min(cells.shape), "radius_m": radius_m}
    known["is_task_open"] = kind == "maze" and radius_m <= ROOM_FOR_M
    return GridMap(f"{kind}:{index}", cells[:rows, :cols], **known)


def _resolution(path: Path, stated: Any, given: float | None) -> float:
    if stated is None and given is None:
        raise PrescaError(f"{path} does not say how large a cell is. Give --resolution, in metres.")
    try:
        value = float(np.asarray(given if stated is None else stated).item())
    except (TypeError, ValueError):
        value = math.nan
    if not 1e-4 <= value <= 100:
        raise PrescaError(
            f"The resolution of {path} must be a number of metres from 0.0001 to 100."
        )
    if given is not None and not math.isclose(value, given, rel_tol=1e-6):
        raise PrescaError(f"{path} says that a cell is {value:g} m. Leave out --resolution.")
    return value


def _from_arrays(path: Path, stored: Mapping[str, Any]) -> np.ndarray:
    if "occ_grid" not in stored:
        raise PrescaError(f"{path} has no occ_grid. It holds: {', '.join(map(str, stored))}.")
    names = [name for name in ("occ_grid", "goal_path", "semantic_grid") if name in stored]
    grids = {name: stored[name] for name in names}
    for name, grid in grids.items():
        if not isinstance(grid, np.ndarray) or grid.ndim != 2 or grid.dtype.kind not in "biuf":
            raise PrescaError(f"{name} in {path} must be a 2-D array of numbers.")
        if grid.shape != grids["occ_grid"].shape:
            raise PrescaError(f"{name} and occ_grid in {path} differ in shape.")
    occupancy = grids["occ_grid"]
    check_size(path, *occupancy.shape)
    if not ((occupancy >= 0) & (occupancy <= 1)).all():
        raise PrescaError(f"occ_grid in {path} must lie between 0 (free) and 1 (occupied).")
    floor = np.where(grids.get("goal_path", 0), np.uint8(GREEN_PATH), np.uint8(FLOOR))
    is_clutter = grids.get("semantic_grid", 0) == _CLUTTER_LABEL
    return np.where(
        occupancy >= 0.5, np.where(is_clutter, np.uint8(CLUTTER), np.uint8(WALL)), floor
    )


class _ArraysOnly(pickle.Unpickler):
    """Builds plain data and numpy arrays, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            ("numpy", "ndarray"): np.ndarray,
            ("numpy", "dtype"): _numeric_dtype,
            ("numpy._core.multiarray", "_reconstruct"): np.zeros(0).__reduce__()[0],
            ("numpy._core.multiarray", "scalar"): np.float64(0).__reduce__()[0],
            ("numpy._core.numeric", "_frombuffer"): np.zeros(1).__reduce_ex__(5)[0],
        }
        key = module.replace("numpy.core", "numpy._core"), name
        if key not in allowed:
            raise pickle.UnpicklingError(f"it holds a {module}.{name}, not only data and arrays")
        return allowed[key]


def _numeric_dtype(*args: Any) -> np.dtype:
    dtype = np.dtype(*args)
    if dtype.kind not in "biuf":
        raise pickle.UnpicklingError(f"it holds an array of {dtype}, not of numbers")
    return dtype


def _read_pickle(path: Path) -> Mapping[str, Any]:
    if path.stat().st_size > _MAX_BYTES:
        raise PrescaError(f"{path} is larger than the limit of 2 GiB.")
    try:
        with path.open("rb") as file:
            stored = _ArraysOnly(file).load()
    except Exception as error:  # a damaged pickle can raise anything
        raise PrescaError(f"{path} is not a map that can be read safely: {error}.") from error
    if not isinstance(stored, dict):
        raise PrescaError(f"{path} holds a {type(stored).__name__}, not a dict with an occ_grid.")
    return stored


def _read_movingai(path: Path) -> np.ndarray:
    lines = read_text(path, max_bytes=2 * MAX_SIDE**2).splitlines()
    lines = [line.strip() for line in lines if line.strip()]
    begins = next((i for i, line in enumerate(lines[:20]) if line.lower() == "map"), 0)
    header = dict(re.findall(r"(height|width)\s+(\d{1,9})\b", " ".join(lines[:begins]).lower()))
    if len(header) < 2:
        raise PrescaError(
            f"{path} is not a MovingAI map: it must begin with height, width and map."
        )
    height, width, rows = int(header["height"]), int(header["width"]), lines[begins + 1 :]
    check_size(path, height, width)
    if len(rows) != height:
        raise PrescaError(f"{path} has {len(rows)} rows, and its header says {height}.")
    for index, row in enumerate(rows):
        if len(row) != width:
            raise PrescaError(f"Row {index} of {path} has {len(row)} cells, not {width}.")
        if strange := set(row.upper()) - set(".GS@OTW"):
            raise PrescaError(f"Row {index} of {path} has {min(strange)!r}, which is no terrain.")
    terrain = np.frombuffer("".join(rows).upper().encode(), np.uint8).reshape(height, width)
    return np.where(np.isin(terrain, list(b".GS")), np.uint8(FLOOR), np.uint8(WALL))
