"""Type hints as JSON Schema, and JSON as values of those types."""

import dataclasses
import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


class Shape(NamedTuple):
    """A type's schema, and how to read JSON that the host has checked against it."""

    schema: dict[str, Any]
    read: Callable[[Any], Any] = lambda value: value


def shape_of(hint: Any) -> Shape:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        inner = shape_of(arguments[0])
        notes = " ".join(note for note in arguments[1:] if isinstance(note, str))
        return Shape(inner.schema | ({"description": notes} if notes else {}), inner.read)
    if origin is Literal:
        return Shape({"enum": list(arguments)})
    if origin in (Any, object):
        return Shape({})
    if origin is int:
        # JSON Schema counts 2.0 as an integer.
        return Shape({"type": "integer"}, int)
    if origin in _SIMPLE:
        return Shape({"type": _SIMPLE[origin]})
    if origin is list:
        item = shape_of(arguments[0] if arguments else Any)
        return Shape({"type": "array", "items": item.schema}, lambda v: [item.read(x) for x in v])
    if origin is dict:
        item = shape_of(arguments[1] if arguments else Any)
        schema = {"type": "object", "additionalProperties": item.schema}
        return Shape(schema, lambda v: {key: item.read(x) for key, x in v.items()})
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        inner = shape_of(next(choice for choice in arguments if choice is not NoneType))
        choices = [inner.schema, {"type": "null"}]
        return Shape({"anyOf": choices}, lambda v: None if v is None else inner.read(v))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        fields = parameters_of(hint)
        return Shape(fields.schema, lambda v: hint(**fields.read(v)))
    raise TypeError(
        f"{hint} has no JSON form; use str, int, float, bool, list, dict, Literal, "
        "a dataclass, or one of these | None"
    )


def parameters_of(function: Callable[..., object], without: str = "") -> Shape:
    """A function's or a dataclass's parameters as one object, read into keyword arguments."""
    hints = get_type_hints(function, include_extras=True)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != without]
    shapes = {p.name: shape_of(hints.get(p.name, Any)) for p in parameters}
    defaults = {p.name: {"default": p.default} for p in parameters if type(p.default) in _SIMPLE}
    schema = {
        "type": "object",
        "properties": {name: it.schema | defaults.get(name, {}) for name, it in shapes.items()},
        "required": [p.name for p in parameters if p.default is p.empty],
        "additionalProperties": False,
    }
    return Shape(schema, lambda v: {name: shapes[name].read(x) for name, x in v.items()})
