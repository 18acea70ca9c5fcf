"""What may hurt an evaluation, short of stopping it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuner.tables import shown

EXAMPLES = 5


@dataclass(frozen=True)
class Problem:
    """`kind` is a fixed name for programs; `message` gives the cause and the cure for people."""

    kind: str
    count: int
    message: str
    examples: tuple[str, ...] = ()

    @classmethod
    def among(cls, kind: str, cases: Sequence[str], message: str) -> "list[Problem]":
        """One problem whose message follows the number of cases, or none if there is no case."""
        examples = tuple(map(shown, cases[:EXAMPLES]))
        return [cls(kind, len(cases), message, examples)] if cases else []

    def __str__(self) -> str:
        what, _, cure = self.message.partition(". ")
        examples = f" ({', '.join(self.examples)}{', ...' * (self.count > len(self.examples))})"
        return f"{what}: {self.count:,}{examples if self.examples else ''}. {cure}".rstrip()
