"""Derives JSON Schemas from annotations, and makes the annotated values of JSON."""

from __future__ import annotations

import collections.abc
import contextlib
import dataclasses
import datetime
import enum
import inspect
import os
import re
import types
import typing
from pathlib import Path
from typing import Annotated, Any, Callable, Literal, NamedTuple, Union

from ._pipe import PluginError
from .messages import Json

_SECRET = object()
#: Text that the host keeps out of its logs and errors.
Secret = Annotated[str, _SECRET]

_PLAIN: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    Path: "string",
}
_TIMES = {datetime.date: "date", datetime.datetime: "date-time"}
_UNIONS = (Union, getattr(types, "UnionType", Union))
_LISTS = (list, set, frozenset, tuple, collections.abc.Sequence)
_TABLES = (dict, collections.abc.Mapping)


class Field(NamedTuple):
    kind: Any
    is_required: bool
    default: Any = None


def fields_of(owner: Callable[..., Any]) -> dict[str, Field]:
    """The parameters of a function, or the fields of a dataclass or a TypedDict."""
    hints = _annotations(owner)
    if (required := getattr(owner, "__required_keys__", None)) is not None:
        return {name: Field(kind, name in required) for name, kind in hints.items()}
    fields = {}
    for name, parameter in inspect.signature(owner).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{parameter}` of {owner.__name__} must be a plain, named parameter")
        default = parameter.default
        is_shown = isinstance(default, (str, int, float, list, tuple, dict, enum.Enum, Path))
        shown = default if is_shown else None
        fields[name] = Field(hints.get(name, Any), default is parameter.empty, shown)
    return fields


def _annotations(owner: Any) -> Json:
    if inspect.isclass(owner):
        return typing.get_type_hints(owner, include_extras=True)
    # Given the function itself, Python before 3.11 makes a union with None of some, and may fail.
    function = inspect.unwrap(owner)
    bare = types.SimpleNamespace(__annotations__=function.__annotations__)
    return typing.get_type_hints(bare, function.__globals__, include_extras=True)


def object_schema(fields: dict[str, Field]) -> Json:
    properties = {}
    for name, field in fields.items():
        try:
            properties[name] = _schema(field.kind)
        except TypeError as error:
            raise TypeError(f"`{name}`: {error}") from None
        if field.default is not None:
            properties[name]["default"] = to_json(field.default)
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name, field in fields.items() if field.is_required],
        "additionalProperties": False,
    }


def _schema(kind: Any) -> Json:
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is Annotated:
        schema = _schema(arguments[0])
        for note in arguments[1:]:
            schema.update(_noted(note))
        return schema
    if kind in (Any, object):
        return {}
    if origin in _PLAIN:
        return {"type": _PLAIN[origin]}
    if origin in _TIMES:
        return {"type": "string", "format": _TIMES[origin]}
    if origin in _UNIONS:
        members = [_schema(it) for it in arguments]
        is_secret = any(it.get("writeOnly") for it in members)
        return {"anyOf": members, **({"writeOnly": True} if is_secret else {})}
    if origin is Literal or _is_enum(kind):
        values = [to_json(it) for it in arguments or kind]
        names = {_PLAIN[type(it)] for it in values}
        return {"type": names.pop(), "enum": values} if len(names) == 1 else {"enum": values}
    if origin in _LISTS and all(it in (arguments[0], ...) for it in arguments):
        schema = {"type": "array", "items": _schema(arguments[0] if arguments else Any)}
        if origin is tuple and arguments and ... not in arguments:
            schema.update(minItems=len(arguments), maxItems=len(arguments))
        return schema
    if origin in _TABLES and arguments[:1] in ((), (str,)):
        values_schema = _schema(arguments[1] if arguments else Any)
        return {"type": "object", "additionalProperties": values_schema}
    if _is_record(kind):
        return object_schema(fields_of(kind))
    raise TypeError(
        f"{kind!r} has no JSON Schema; use str, int, float, bool, date, Path, a list, a dict, "
        "Literal, Optional, an Enum, a dataclass or a TypedDict"
    )


def from_json(kind: Any, value: Any, base: str = "") -> Any:
    """The host has checked `value` against the schema. A relative Path starts from `base`."""
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if value is None:
        return None
    if origin is Annotated:
        return from_json(arguments[0], value, base)
    if origin in _UNIONS:
        *others, last = [it for it in arguments if _fits(_schema(it), value)] or [Any]
        for member in others:
            with contextlib.suppress(PluginError):
                return from_json(member, value, base)
        return from_json(last, value, base)
    if origin in _TIMES:
        try:
            # Before 3.11, Python takes no `Z`, and only three or six decimals.
            text = re.sub(r"\.(\d+)", lambda it: f".{it[1]:0<6.6}", value)
            return kind.fromisoformat(text.replace("Z", "+00:00"))
        except ValueError:
            message = f"{value!r} is not a {_TIMES[origin]} in ISO 8601"
            raise PluginError("invalid_request", message, hint="start it as 2030-01-31") from None
    if kind is Path:
        return Path(base, os.path.expanduser(value))
    if kind in (int, float) or _is_enum(kind):
        return kind(value)
    if origin in _LISTS:
        items = [from_json(arguments[0] if arguments else Any, it, base) for it in value]
        return items if origin is collections.abc.Sequence else origin(items)
    if origin in _TABLES and arguments:
        return {key: from_json(arguments[1], it, base) for key, it in value.items()}
    if _is_record(kind):
        return kind(**arguments_from_json(fields_of(kind), value, base))
    return value


def arguments_from_json(fields: dict[str, Field], given: Json, base: str = "") -> Json:
    paths = {name: str(it.default) for name, it in fields.items() if isinstance(it.default, Path)}
    given = {**paths, **given}
    return {
        name: from_json(field.kind, given[name], base)
        for name, field in fields.items()
        if name in given
    }


def to_json(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {it.name: to_json(getattr(value, it.name)) for it in dataclasses.fields(value)}
    if isinstance(value, collections.abc.Mapping):
        return {key: to_json(it) for key, it in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [to_json(it) for it in value]
    if isinstance(value, Path):
        return str(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


def _fits(schema: Json, value: Any) -> bool:
    """Enough to tell the members of a union apart."""
    if "enum" in schema:
        return value in schema["enum"]
    name = {**_PLAIN, list: "array", dict: "object"}[type(value)]
    if schema.get("type", name) not in (name, "number" if name == "integer" else name):
        return False
    if "anyOf" in schema:
        return any(_fits(it, value) for it in schema["anyOf"])
    if "items" in schema:
        return all(_fits(schema["items"], it) for it in value)
    if "properties" not in schema:
        values = schema.get("additionalProperties")
        return not values or all(_fits(values, it) for it in value.values())
    known = schema["properties"]
    has_all = all(key in value for key in schema["required"])
    return has_all and all(key in known and _fits(known[key], it) for key, it in value.items())


def _noted(note: object) -> Json:
    """What one of the notes in `Annotated` adds to a schema."""
    if note is _SECRET:
        return {"writeOnly": True}
    if isinstance(note, str):
        return {"description": note}
    return note if isinstance(note, dict) else {}


def _is_enum(kind: Any) -> bool:
    return isinstance(kind, enum.EnumMeta)


def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__")
