"""Users' own text, as a message quotes it."""

from collections.abc import Sequence

_LONGEST = 60


def shown(value: object) -> str:
    """In quotes, short, and with no control character."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[: _LONGEST + 1])
    return f'"{text[: _LONGEST - 3]}..."' if len(text) > _LONGEST else f'"{text}"'


def listed(values: Sequence[object], most: int = 12) -> str:
    """The first few, and a mark where there are more."""
    return ", ".join(map(shown, values[:most])) + (", ..." if len(values) > most else "")
