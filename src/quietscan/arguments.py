"""Checks of users' values against type annotations, with errors that name the nearest valid one."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from quietscan.errors import QuietscanError, likeness, nearest


def require_known(given: Any, known: Any, what: str = "key") -> None:
    for key in given:
        if key not in known:
            raise QuietscanError(f"unknown {what} {key!r}: {nearest(key, known)}")


def require_defined(where: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise QuietscanError(f"{where}: {value!r} is not defined: {nearest(value, choices)}")


class Settings(BaseModel):
    """A frozen group of parameters that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            require_known(data, cls.model_fields)
            for key, value in data.items():  # pydantic would read `true` as the number 1
                if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                    raise QuietscanError(f"{key} cannot be {str(value).lower()}")
        return data


def _explain(fault: Any, where: str) -> str:
    place = ".".join(map(str, (where, *fault["loc"]) if where else fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in ("missing", "value_error"):
        message += f", not {fault['input']!r}"
    if fault["type"] == "literal_error":  # the message lists the choices already
        hint = likeness(fault["input"], re.findall(r"'([^']*)'", fault["ctx"]["expected"]))
        message += hint and f": {hint}"
    return f"{place}: {message}"


def checked(kind: Any, value: Any, where: str) -> Any:
    """`value` as a `kind`, or an error that starts with `where`."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise QuietscanError("\n".join(_explain(e, where) for e in error.errors())) from None


def read_record(kind: Any, path: Path) -> Any:
    """One of the project's JSON files that commands add to, and that starts as `{}`."""
    try:
        return TypeAdapter(kind).validate_json(path.read_text("utf-8-sig"))
    except (FileNotFoundError, ValidationError):
        raise QuietscanError(f"{path} is missing or damaged: restore it, or write {{}}") from None


def checked_arguments(
    cls: Callable[..., Any], given: Mapping[str, Any], where: str
) -> dict[str, Any]:
    """Keyword arguments for the class `cls`, checked against its constructor."""
    try:
        require_known(given, inspect.signature(cls).parameters, "argument")
    except QuietscanError as error:
        raise QuietscanError(f"{where}: {error}") from None
    hints = get_type_hints(cls.__init__, include_extras=True)  # type: ignore[misc]
    return {k: checked(hints.get(k, Any), v, f"{where}.{k}") for k, v in given.items()}
