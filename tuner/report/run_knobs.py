"""How the training score responds to each knob."""

from collections.abc import Sequence
from dataclasses import dataclass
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


def knob_panels(run: Run) -> list[KnobPanel]:
    """A chart for each knob, all on one scale, with the knobs that matter most first."""
    trends = {} if all(knob.response for knob in run.knobs) else _trends(run.search)
    curves = {knob.name: knob.response or trends.get(knob.name, ()) for knob in run.knobs}
    trials = {knob.name: () if knob.response else _trials(run.search, knob.name) for knob in run.knobs}
    scores = [score for pairs in (*curves.values(), *trials.values()) for _, score in pairs]
    if not scores:
        return []
    shared = Axis(include=(min(scores), max(scores)))
    panels = [_panel(run, knob, curves[knob.name], trials[knob.name], shared) for knob in run.knobs]
    return sorted(panels, key=lambda panel: -(panel.swing or 0))


def _panel(run: Run, knob: KnobResult, curve: Pairs, trials: Pairs, y: Axis) -> KnobPanel:
    heights = [score for _, score in curve]
    swing = max(heights) - min(heights) if len(heights) > 1 else None
    flat = swing is not None and swing <= _FLAT * abs(run.train.tuned)
    x = _axis([*(value for value, _ in (*curve, *trials)), knob.start, knob.tuned])

    def place(value: Value) -> float:
        return x.names.index(number(value)) if x.names else float(value)

    line = sorted((place(value), score) for value, score in curve)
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


def _trials(search: Search, name: str) -> Pairs:
    pairs = zip(search.settings.get(name, ()), search.scores, strict=False)
    return [(value, score) for value, score in pairs if score is not None]


def _trends(search: Search) -> dict[str, Pairs]:
    """Each knob's curve in a least-squares fit of the trials' scores to a sum of one curve per knob.

    An optimiser moves its knobs together, so a fit to one knob alone would credit it with the others' work.
    """
    scores = np.array([score for score in search.scores if score is not None])
    if not (len(scores) and search.settings):
        return {}
    tried = {name: [value for value, _ in _trials(search, name)] for name in search.settings}
    terms = {name: _terms(values) for name, values in tried.items()}
    design = np.hstack(list(terms.values()))
    if len(scores) < _TRIALS_PER_TERM * design.shape[1]:
        return {}
    weights = iter(np.linalg.lstsq(design, scores - scores.mean())[0])
    trends: dict[str, Pairs] = {}
    for name, columns in terms.items():
        fitted = scores.mean() + columns @ [next(weights) for _ in columns.T]
        trends[name] = list(dict(zip(tried[name], fitted.tolist(), strict=True)).items())
    return trends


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
