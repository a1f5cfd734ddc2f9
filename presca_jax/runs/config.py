"""From TOML files and `path.to.field=value` settings to frozen, validated configs."""

import functools
import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from presca_jax.errors import PrescaError, unknown
from presca_jax.storage import migrations
from presca_jax.storage.files import read_text


class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of every command's config. TOML has no null, so `None` may only be a default."""

    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0

    def suited_defaults(self) -> dict[str, Any]:
        """Defaults that depend on the other fields. They replace those of the class."""
        return {}


class ComputeConfig(Config, frozen=True, kw_only=True):
    """The base of the commands that learn, train or run episodes."""

    accelerator: bool | None = None
    """Whether to take the batched path that suits a GPU. Unset: yes, unless the device is a CPU."""


class Address(Config, frozen=True, kw_only=True):
    """Where a page is served. It is no part of a run's config, so a run can resume elsewhere."""

    host: Annotated[str, msgspec.Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    browser: bool = True
    public_url: str | None = None

    def __post_init__(self) -> None:
        if self.public_url is None:
            return
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#]*)?", self.public_url, re.IGNORECASE):
            raise PrescaError(
                "--public_url is the whole address of the page, such as "
                f"https://example.org/study/, and not {self.public_url!r}."
            )
        msgspec.structs.force_setattr(self, "public_url", self.public_url.rstrip("/") + "/")


C = TypeVar("C", bound=Config)


class Typed(str):
    """A value as typed at the shell, still to be read as its field's type."""


def read_settings(path: Path) -> dict[str, Any]:
    try:
        tree = tomllib.loads(read_text(path, max_bytes=16 << 20))
        return migrations.settings_in(path, flatten(tree))
    except tomllib.TOMLDecodeError as error:
        raise PrescaError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise PrescaError(f"{path} is nested too deeply to be a config.") from error


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat


def build(kind: type[C], settings: Mapping[str, Any], also_known: Iterable[str] = ()) -> C:
    """The config of class `kind` with `settings`, keyed by dotted path, over its defaults.

    `also_known` names what else the same file may hold, for the hint about a misspelt field.
    """
    migrations.refuse_removed(settings)
    fields = _fields(kind)
    tree = msgspec.json.decode(_defaults(kind))  # a section's defaults may be the config's own
    for path, value in settings.items():
        is_free = f"{path.rpartition('.')[0]}.*" in fields
        if path not in fields and not is_free:
            sections = {name.split(".")[0] for name in (*fields, *also_known)}
            inside = [name for name in fields if name.split(".")[0] == path.split(".")[0]]
            leaf = [name for name in fields if name.endswith("." + path)]
            raise unknown("config field", path, inside or leaf or sections)
        *parents, name = path.split(".")
        section = functools.reduce(lambda node, key: node.setdefault(key, {}), parents, tree)
        if isinstance(value, Typed):
            value = _parse(str(value), fields.get(path, ()))
        if isinstance(value, float) and not math.isfinite(value):
            raise PrescaError(f"{path} cannot be {value}: give a finite number.")
        section[name] = str(value) if isinstance(value, Path) else value
    try:
        config = msgspec.convert(tree, kind)
    except msgspec.ValidationError as error:
        raise _invalid(str(error), fields, settings) from error
    unset = {name: v for name, v in config.suited_defaults().items() if name not in settings}
    return msgspec.structs.replace(config, **unset) if unset else config


def as_tree(config: Config) -> dict[str, Any]:
    """The config as TOML can hold it."""

    def present(tree: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in tree.items() if value not in (None, {})}
        return {name: present(v) if isinstance(v, dict) else v for name, v in kept.items()}

    return present(msgspec.json.decode(msgspec.json.encode(config)))


def changes(config: Config) -> dict[str, Any]:
    """The fields that differ from their defaults, which a release that adds a field keeps."""
    usual, suited = _flat_defaults(type(config)), config.suited_defaults()
    fields = flatten(msgspec.json.decode(msgspec.json.encode(config)))
    return {
        path: value
        for path, value in fields.items()
        if usual.get(path, ...) != value or suited.get(path, value) != value
    }


@functools.cache
def _defaults(kind: type) -> bytes:
    defaults = {
        field.name: field.default
        if field.default_factory is msgspec.NODEFAULT
        else field.default_factory()
        for field in msgspec.structs.fields(kind)
        if not field.required
    }
    return msgspec.json.encode(defaults)


@functools.cache
def _flat_defaults(kind: type) -> dict[str, Any]:
    return flatten(msgspec.json.decode(_defaults(kind)))


@functools.cache
def _fields(kind: type) -> dict[str, tuple[inspect.Type, ...]]:
    """Each dotted path, with the types that it admits."""

    def walk(struct: Any) -> Any:
        if isinstance(struct, inspect.StructType):
            return {field.name: walk(field.type) for field in struct.fields}
        if isinstance(struct, inspect.DictType) and issubclass(kind, ComputeConfig):
            return {"*": ()}  # a plugin's settings, which the plugin's own type checks
        return getattr(struct, "types", (struct,))

    return flatten(walk(inspect.type_info(kind)))


def _parse(text: str, types: tuple[inspect.Type, ...]) -> Any:
    kinds = {type(each) for each in types} - {inspect.NoneType}
    if kinds == {inspect.StrType}:
        return text
    text = text.strip()
    if kinds & {inspect.TupleType, inspect.VarTupleType} and not text.startswith("["):
        return [_parse(item, ()) for item in text.split(",") if item.strip()]
    if inspect.BoolType in kinds or text.lower() in _choices(types):
        text = text.lower()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # TOML wants a digit before the point
        except ValueError:
            return text


def _choices(types: tuple[inspect.Type, ...]) -> list[str]:
    return [str(v) for each in types if isinstance(each, inspect.LiteralType) for v in each.values]


def _invalid(message: str, fields: Mapping[str, Any], settings: Mapping[str, Any]) -> PrescaError:
    if missing := re.search(r"missing required field `(\w+)`", message):
        return PrescaError(f"--{missing[1]} is required.")
    cause, _, place = message.partition(" - at `$.")
    path = re.split(r"[\[`]", place)[0]
    if path not in settings:
        return PrescaError(f"Invalid config: {message}.")
    if cause.startswith("Invalid enum value") and (choices := _choices(fields[path])):
        return unknown(path, str(settings[path]), choices)
    return PrescaError(f"{path} cannot be {settings[path]!r}: {cause[0].lower()}{cause[1:]}.")
