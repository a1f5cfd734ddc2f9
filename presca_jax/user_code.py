"""A user's `package.module:attribute`: loading it, and the files that it is made of."""

import ast
import contextlib
import functools
import importlib
import importlib.util
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

_Stamp = tuple[int, int]
_OF_INSTALLED = {"site-packages", "dist-packages"}
"""Of this environment, or of another that a `.pth` file or `PYTHONPATH` adds."""
_LOADED: dict[str | Path, _Stamp] = {}
_MODULE_AND_NAME = re.compile(r"([A-Za-z_][\w.]*):[\w./-]+")
"""As in `gymnasium.make("module:Id")`, and in an entry point."""
_TAKES_A_PATH = re.compile(r"open|load.*|read.*|Path|join(path)?|listdir|scandir|walk|i?glob")
_READS = re.compile(r"open|(load|read).*")


class _Source(NamedTuple):
    modules: list[str]
    texts: list[str]
    """All its short strings."""
    paths: list[str]
    """Those that it uses as it would a path."""
    reads_on_import: bool


def load(name: str) -> Any:
    """The module may lie in the current folder. It is imported again if its source has changed, or
    a file that it reads on being imported."""
    found = sources(name)
    stamps: dict[str | Path, _Stamp] = {module: _stamp(path) for module, path in found.items()}
    for source in found.values():
        if _read(source, "", _stamp(source)).reads_on_import:
            stamps |= {path: _stamp(path) for path in _data_in(source) if path.is_file()}
    if any(_LOADED.get(each, stamp) != stamp for each, stamp in stamps.items()):
        for module in found:
            sys.modules.pop(module, None)
    _LOADED.update(stamps)
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)


def has_loaded() -> bool:
    return bool(_LOADED)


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
            waiting += [parent, *_read(path, package, _stamp(path)).modules]
    return found


def files_of(name: str) -> dict[str, Path]:
    """Its sources, and the files that they name in full, such as a level's layout."""
    found = sources(name)
    for source in list(found.values()):
        for text in filter(_is_file_name, _read(source, "", _stamp(source)).texts):
            places = (Path(text), source.parent / text)
            if path := next(filter(os.path.isfile, places), None):
                found[text] = path
    return found


def data_of(name: str) -> dict[str, Path]:
    """Every file and folder that its sources seem to name, even in parts. It may write some."""
    found = (path for source in sources(name).values() for path in _data_in(source))
    return {os.path.relpath(path): path for path in found}


def _data_in(source: Path) -> list[Path]:
    """A folder counts whole, unless a file in it is named."""
    read, homes = _read(source, "", _stamp(source)), [Path.cwd(), source.parent]
    names = {*filter(_is_file_name, read.texts), *read.paths}
    names |= {
        os.environ[text]
        for text in read.texts
        if text in os.environ and _is_file_name(os.environ[text])
    }
    stems = {re.sub(r"[^/]*[*?{%].*", "", text) for text in read.paths}  # labels/*.json
    folders = set(homes)
    for _ in range(3):
        folders |= _found(folders, names | stems, os.path.isdir)
    files = _found(folders, names, os.path.isfile)
    general = {path.resolve() for path in (*homes, Path.home(), Path(tempfile.gettempdir()))}
    parents = {parent for path in (*general, *files, *folders) for parent in path.parents}
    return sorted(files) + sorted(f for f in folders - general - parents if not os.path.ismount(f))


def _found(folders: set[Path], names: set[str], is_there: Callable[[Path], bool]) -> set[Path]:
    expanded = [os.path.expanduser(name) for name in names]  # noqa: PTH111 (Path's may raise)
    places = (folder / name for folder in folders for name in expanded)
    return {path.resolve() for path in places if is_there(path)}


def _is_file_name(text: str) -> bool:
    return Path(text).suffix not in ("", ".log")


def _is_local(package: str) -> bool:
    spec = _spec(package)
    where = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if not where or package in sys.stdlib_module_names:
        return False
    is_installed = not _OF_INSTALLED.isdisjoint(Path(where).parts)
    return not (is_installed or Path(where).is_relative_to(Path(os.__file__).parent))


def _spec(module: str) -> Any:
    with contextlib.suppress(Exception):  # importing a parent package may raise anything
        return importlib.util.find_spec(module)


def _source_of(module: str) -> Path | None:
    origin = getattr(_spec(module), "origin", None) or ""
    return Path(origin) if origin.endswith(".py") and Path(origin).is_file() else None


def _stamp(path: Path) -> _Stamp:
    return (status := path.stat()).st_mtime_ns, status.st_size


@functools.lru_cache(4096)
def _read(path: Path, package: str, stamp: _Stamp) -> _Source:
    modules: list[str] = []
    texts: list[str] = []
    paths: list[str] = []
    reads_on_import = False
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # importing will report it
        tree = ast.parse(path.read_bytes())
        reads_on_import = _calls_reader(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                modules += [base, *(f"{base}.{alias.name}" for alias in node.names)]
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
                paths += _strings(node.left, node.right)
            elif isinstance(node, ast.Call) and _TAKES_A_PATH.fullmatch(_callee(node)):
                paths += _strings(*node.args)
            elif isinstance(node, ast.Call) and _callee(node) in ("import_module", "__import__"):
                modules += _strings(*node.args[:1])
            texts += _strings(node)
    modules += [match[1] for text in texts if (match := _MODULE_AND_NAME.match(text))]
    paths += [text for text in texts if "/" in text]
    paths = [text for text in paths if not text.endswith(".log")]
    return _Source(modules, texts, paths, reads_on_import)


def _strings(*nodes: ast.AST) -> list[str]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [v for v in values if isinstance(v, str) and 0 < len(v) < 1024 and v.isprintable()]


def _callee(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _calls_reader(node: ast.AST) -> bool:
    """Outside its functions."""
    if isinstance(node, ast.Call) and _READS.fullmatch(_callee(node)):
        return True
    is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
    return not is_function and any(map(_calls_reader, ast.iter_child_nodes(node)))
