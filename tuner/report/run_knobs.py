"""How the training score responds to each knob."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import median

import numpy as np
from markupsafe import Markup

from tuner.report.axes import Axis, Scale
from tuner.report.charts import Point, Series, plot
from tuner.report.wording import number
from tuner.tuning.result import KnobResult, Run, Search

Value = float | str
Pairs = Sequence[tuple[Value, float]]

# A knob is flat where its whole range moves the score by less than this share of it.
_FLAT = 0.005
_TRIALS_PER_TERM = 3


@dataclass(frozen=True)
class KnobPanel:
    """`swing` is the best score less the worst along the knob; None where too few trials say."""

    name: str
    start: str
    tuned: str
    swing: float | None
    flat: bool
    estimated: bool
    chart: Markup


@dataclass(frozen=True)
class _Curve:
    """A knob's line. A fitted one has the trials beside it, and may be no more than their noise."""

    line: Pairs
    trials: Pairs = ()
    noise: bool = False


def knob_panels(run: Run) -> list[KnobPanel]:
    """A chart for each knob, all on one scale, with the knobs that matter most first."""
    curves = {knob.name: _Curve(knob.response) for knob in run.knobs if knob.response}
    if len(curves) < len(run.knobs):
        curves = _fitted_curves(run.search) | curves
    scores = [score for curve in curves.values() for _, score in (*curve.line, *curve.trials)]
    if not scores:
        return []
    shared = Axis(include=(min(scores), max(scores)))
    panels = [_panel(run, knob, curves[knob.name], shared) for knob in run.knobs if knob.name in curves]
    return sorted(panels, key=lambda panel: (panel.flat, -(panel.swing or 0)))


def _panel(run: Run, knob: KnobResult, curve: _Curve, y: Axis) -> KnobPanel:
    heights, trials = [score for _, score in curve.line], curve.trials
    swing = max(heights) - min(heights) if len(heights) > 1 else None
    flat = swing is not None and (curve.noise or swing <= _FLAT * abs(run.train.tuned))
    x = _axis([*(value for value, _ in (*curve.line, *trials)), knob.start, knob.tuned])

    def place(value: Value) -> float:
        return x.names.index(number(value)) if x.names else float(value)

    line = sorted((place(value), score) for value, score in curve.line)
    tone = "muted" if flat else "accent"
    series = [Series([(place(value), score) for value, score in trials], shape="dots", tone="muted")]
    series.append(Series(line, shape="dashes" if x.names else "line", tone=tone))
    marks = [
        Point(at, float(np.interp(at, *np.transpose(line))), tone=tone, hollow=hollow)
        for at, hollow in ((place(knob.start), True), (place(knob.tuned), False))
        if line
    ]
    chart = plot(f"{run.metric} against {knob.name}", x, y, marks, series, width=236, height=136)
    return KnobPanel(knob.name, number(knob.start), number(knob.tuned), swing, flat, bool(trials), chart)


def _axis(values: list[Value]) -> Axis:
    numbers = sorted({value for value in values if not isinstance(value, str)})
    if any(isinstance(value, str) for value in values):
        return Axis(names=tuple(dict.fromkeys(map(number, values))))
    crowded_low = median(numbers) - numbers[0] < (numbers[-1] - numbers[0]) / 4
    return Axis(log=crowded_low, whole=all(value % 1 == 0 for value in numbers))


def _fitted_curves(search: Search) -> dict[str, _Curve]:
    """Each knob's part in a least-squares fit of the trials' scores to a sum of one curve per knob.

    An optimiser moves its knobs together, so a fit to one knob alone would credit it with the others' work.
    A curve is noise where an F-test finds the fit no worse without it.
    """
    from scipy.special import fdtrc

    scored = [score is not None for score in search.scores]
    if not (any(scored) and search.settings):
        return {}
    scores = np.array(list(compress(search.scores, scored)))
    tried = {name: list(compress(values, scored)) for name, values in search.settings.items()}
    dots = {name: list(zip(values, scores.tolist(), strict=True)) for name, values in tried.items()}
    terms = [_terms(values) for values in tried.values()]
    design, owners = np.hstack(terms), np.repeat(list(tried), [columns.shape[1] for columns in terms])
    if len(scores) < _TRIALS_PER_TERM * len(owners):
        return {name: _Curve((), trials) for name, trials in dots.items()}
    weights, error, rank = _fit(design, scores)
    freedom = len(scores) - rank - 1
    curves = {}
    for name, values in tried.items():
        own = owners == name
        fitted = scores.mean() + design[:, own] @ weights[own]
        _, error_without, rank_without = _fit(design[:, ~own], scores)
        added = max(rank - rank_without, 1)
        p = fdtrc(added, freedom, (max(error_without - error, 0) / added) / (max(error, 1e-18) / freedom))
        line = dict(zip(values, fitted.tolist(), strict=True))
        curves[name] = _Curve(list(line.items()), dots[name], bool(p > 0.05))
    return curves


def _fit(design: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, float, int]:
    """The weights, the squared error and the rank."""
    centred = scores - scores.mean()
    weights, _, rank, _ = np.linalg.lstsq(design, centred)
    return weights, float(np.sum((centred - design @ weights) ** 2)), int(rank)


def _terms(values: list[Value]) -> np.ndarray:
    """Centred columns: one for each choice, or a parabola in a number's place on its axis."""
    axis = _axis(values)
    if axis.names:
        columns = np.array([[number(value) == name for name in axis.names] for value in values], float)
    else:
        scale = Scale(axis, map(float, values), -1000, 1000)
        places = np.array([scale(float(value)) for value in values]) / 1000
        columns = np.column_stack([places, places**2])
    return columns - columns.mean(axis=0)
