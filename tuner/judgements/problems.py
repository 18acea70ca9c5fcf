"""What may hurt an evaluation, short of stopping it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuner.quoting import listed

MAX_EXAMPLES = 1000
_EXAMPLES_SHOWN = 5


@dataclass(frozen=True)
class Problem:
    """`kind` is a fixed name for programs; `message` says what is counted, and then the cure."""

    kind: str
    count: int
    message: str
    examples: tuple[str, ...] = ()

    @classmethod
    def among(cls, kind: str, cases: Sequence[str], message: str) -> "list[Problem]":
        """One problem, or none if there is no case."""
        return [cls(kind, len(cases), message, tuple(cases[:MAX_EXAMPLES]))] if cases else []

    def __str__(self) -> str:
        what, _, cure = self.message.partition(". ")
        examples = f" ({listed(self.examples, _EXAMPLES_SHOWN)})" if self.examples else ""
        return f"{what}: {self.count:,}{examples}. {cure}".rstrip()
