"""Settings are declared once; options, ROS parameters and the reference derive from that."""

from __future__ import annotations

import difflib
import json
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from ssp_localization.core.errors import SspError

Value = TypeVar("Value", bool, int, float, str, tuple[str, ...])
S = TypeVar("S", bound="Settings")

_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "a list of texts",
}


@dataclass(frozen=True)
class Declaration:
    """What is known about one setting. Its type is that of its default."""

    default: Any
    help: str
    unit: str
    choices: tuple[str, ...]
    minimum: float
    maximum: float

    def accept(self, name: str, value: Any) -> Any:
        """Return the value in the declared type, or raise."""
        kind = type(self.default)
        if kind is float and isinstance(value, int | float) and not isinstance(value, bool):
            value = float(value)
        if kind is tuple and isinstance(value, list):
            value = tuple(value)
        if type(value) is not kind or (kind is tuple and any(type(v) is not str for v in value)):
            raise SspError(f"{name} must be {_TYPE_NAMES[kind]}, not {value!r}")
        if self.choices and (value := value.lower()) not in self.choices:
            raise SspError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")
        if kind in (int, float):
            self._check_range(name, value)
        return value

    def parse(self, text: str) -> Any:
        """The value that a user typed. Text that is none is left for `accept` to refuse."""
        kind = type(self.default)
        if kind is tuple:
            return tuple(text.split(","))
        with suppress(ValueError):
            return text if kind is str else json.loads(text.lower())
        return text

    def _check_range(self, name: str, value: float) -> None:
        if not math.isfinite(value):
            raise SspError(f"{name} must be finite, not {value}")
        if value < self.minimum:
            raise SspError(f"{name} must be at least {self.minimum:g}, not {value:g}")
        if value > self.maximum:
            raise SspError(f"{name} must be at most {self.maximum:g}, not {value:g}")


def setting(
    default: Value,
    help: str,
    *,
    unit: str = "",
    choices: Collection[str] = (),
    minimum: float = -math.inf,
    maximum: float = math.inf,
) -> Value:
    """Declare a field of a `Settings` class."""
    declaration = Declaration(default, help, unit, tuple(choices), minimum, maximum)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True)
class Settings:
    """Base of the frozen dataclasses whose fields are made by `setting`."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.accept(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {f.name: f.metadata["declaration"] for f in fields(cls)}

    @classmethod
    def from_mapping(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from users' keys; an unknown one is an error."""
        known = cls.declarations()
        for name in values:
            if name not in known:
                near = difflib.get_close_matches(str(name), known, n=1)
                hint = f"did you mean {near[0]!r}?" if near else f"known: {', '.join(known)}"
                raise SspError(f"unknown setting {name!r}; {hint}")
        return cls(**values)
