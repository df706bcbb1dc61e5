"""JSON on its way to and from the native module."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from unstall._errors import InputError
from unstall._native import Decision

Name = str | int
Records = Name | Iterable[Name]


def _plain(value: object) -> object:
    """Converts what `json` does not know."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decision):
        return value.to_dict()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # Whoever has a UUID has imported its module, which is slow to load.
    if "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
        return str(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain).encode


def encode(values: Iterable[object], separator: str = "\n") -> str:
    """Returns each value as one line of JSON."""
    values = list(values)
    try:
        return separator.join(map(_encode, values))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(str(error)) from error


def given(**fields: object) -> dict[str, object]:
    """Returns those of `fields` that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


class Fields(dict[str, Any]):
    """What the command line prints with `--json`. Its keys are also attributes, in snake_case."""

    def to_dict(self) -> dict[str, Any]:
        """Returns a copy made of plain dicts and lists."""
        return dict(json.loads(json.dumps(self)))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            first, *rest = name.split("_")
            key = first + "".join(map(str.capitalize, rest))
            # JSON leaves some fields out when they are None.
            if key in self or name in type(self).__annotations__:
                return self.get(key)
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def decode(text: str) -> Any:
    return json.loads(text, object_hook=Fields)
