"""The options that say whose arithmetic the metrics follow."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from tuner.conventions import CHOICES, resolve_convention

_PARTS = {
    "gain": "The gain of a grade g: g, 2^g - 1, 1 if relevant, or 10 if relevant and else 1.",
    "discount": "The divisor at rank i: log2(i + 1), log2(max(i, 2)), or i.",
    "ideal": "nDCG's ideal list: the best k judged documents, all, or as many as were returned.",
    "ap_divisor": "AP's divisor: the relevant documents, at most k, or at most the number returned.",
    "relevant_from": "The lowest grade that a yes-or-no metric counts as relevant.",
    "top_grade": "The top of the grading scale, for ERR.  [default: the highest grade given]",
    "persistence": "RBP's chance that a user reads on.  [default: 0.9]",
}


def _kind(part: str) -> click.ParamType:
    return click.Choice(CHOICES[part], case_sensitive=False) if part in CHOICES else click.FLOAT


def convention_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --convention and its overrides, and hand the command one argument, `convention`."""

    @wraps(command)
    def with_convention(*args: Any, convention: str, **options: Any) -> Any:
        overrides = {part: options.pop(part) for part in _PARTS}
        return command(*args, convention=resolve_convention(convention, **overrides), **options)

    for part, explanation in reversed(_PARTS.items()):
        click.option(f"--{part.replace('_', '-')}", type=_kind(part), help=explanation)(with_convention)
    return click.option(
        "--convention", type=_kind("convention"), default="trec", help="Whose arithmetic the metrics follow."
    )(with_convention)
