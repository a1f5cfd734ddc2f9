"""A user's `package.module:attribute`: loading it, and the files that it is made of."""

import ast
import contextlib
import functools
import importlib
import importlib.util
import os
import site
import sys
from pathlib import Path
from typing import Any

_Stamp = tuple[int, int]
_INSTALLED = (str(Path(os.__file__).parent), site.getusersitepackages(), *site.getsitepackages())
_LOADED: dict[str, _Stamp] = {}


def load(name: str) -> Any:
    """The module may lie in the current folder. It is imported again if its source has changed."""
    stamps = {module: _stamp(path) for module, path in sources(name).items()}
    if any(_LOADED.get(module, stamp) != stamp for module, stamp in stamps.items()):
        for module in stamps:
            sys.modules.pop(module, None)
    _LOADED.update(stamps)
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)


def sources(name: str) -> dict[str, Path]:
    """The file of the module, and of those that it imports, less other installed packages."""
    if ":" not in name:
        return {}
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    first = name.partition(":")[0]
    found: dict[str, Path] = {}
    waiting, seen = [first], {"", "__main__"}
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        top = module.partition(".")[0]
        if top == __package__ or not (top == first.partition(".")[0] or _is_local(top)):
            continue
        if path := _source_of(module):
            found[module], parent = path, module.rpartition(".")[0]
            package = module if path.name == "__init__.py" else parent
            waiting += [parent, *_read(path, package, _stamp(path))[0]]
    return found


def files_of(name: str) -> dict[str, Path]:
    """Its sources, and the files that they name in full, such as a level's layout."""
    found = sources(name)
    for source in list(found.values()):
        for text in _read(source, "", _stamp(source))[1]:
            places = (Path(text), source.parent / text)
            if path := next(filter(os.path.isfile, places), None):
                found[text] = path
    return found


def _is_local(package: str) -> bool:
    spec = _spec(package)
    where = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if not where or package in sys.stdlib_module_names:
        return False
    return not any(Path(where).is_relative_to(folder) for folder in _INSTALLED)


def _spec(module: str) -> Any:
    with contextlib.suppress(Exception):  # importing a parent package may raise anything
        return importlib.util.find_spec(module)


def _source_of(module: str) -> Path | None:
    origin = getattr(_spec(module), "origin", None) or ""
    return Path(origin) if origin.endswith(".py") and Path(origin).is_file() else None


def _stamp(path: Path) -> _Stamp:
    return (status := path.stat()).st_mtime_ns, status.st_size


@functools.lru_cache(4096)
def _read(path: Path, package: str, stamp: _Stamp) -> tuple[list[str], list[str]]:
    """What a source file may import, and its strings that look like the names of files."""
    modules, texts = [], []
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # importing will report it
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                modules += [base, *(f"{base}.{alias.name}" for alias in node.names)]
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                texts += [node.value] * (Path(node.value).suffix not in ("", ".log"))
    return modules, texts
