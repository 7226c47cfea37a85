"""The error that users see."""

from collections.abc import Collection
from difflib import get_close_matches


class QuietscanError(ValueError):
    """A fault that the user can put right; its message says what, where and how."""


def likeness(word: object, choices: Collection[object]) -> str:
    """A question that names the choice like `word`, or nothing if none is."""
    known = {str(choice).casefold(): str(choice) for choice in choices}
    matches = get_close_matches(str(word).casefold(), known, n=1)
    return f"did you mean {known[matches[0]]!r}?" if matches else ""


def nearest(word: object, choices: Collection[object]) -> str:
    """A hint that names the valid choice like `word`, or else all of them."""
    if not choices:
        return "there is none to choose from"
    return likeness(word, choices) or f"choose from {', '.join(repr(str(c)) for c in choices)}"
