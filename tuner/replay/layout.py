"""Where each knob, and each clause that is not tuned, enters the score."""

import numpy as np
from numpy.typing import NDArray

from tuner.optimize.space import Floats
from tuner.replay.formula import FIXED
from tuner.solr.knobs import PHRASE_PARAMETERS, Knobs
from tuner.solr.knobs.clauses import read_clauses
from tuner.solr.params import Params, first

# Boosts that nobody types, by which each knob is found in a parsed query.
_FIRST_MARKER = 70_001
_END_MARKER = 70_000
_END_CLAUSES = {"bq": f"{{!lucene q.op=OR}}*:*^{_END_MARKER}", "bf": f"1^{_END_MARKER}"}


class Layout:
    """qf and the phrase fields shape the parsed query, so they get marker boosts. bq, bf and boost are leaves as
    they stand, and are kept out of the parsed query: what cannot be switched off comes after an end marker.
    """

    def __init__(self, knobs: Knobs) -> None:
        self.knobs = knobs
        baseline = knobs.baseline
        slots = {knob.name: number + 1 for number, knob in enumerate(knobs.tuned)}
        self._marked = [
            number
            for number, knob in enumerate(knobs.tuned)
            if knob.parameter in ("qf", *PHRASE_PARAMETERS) and not knobs.choices[number]
        ]
        self.markers = {float(_FIRST_MARKER + number): number + 1 for number in self._marked}

        def clauses(parameter: str) -> list[tuple[str, int, float]]:
            fixed = read_clauses(baseline.appends, parameter) * (1 + baseline.appends_twice)
            if parameter in baseline.invariants:
                fixed = read_clauses(baseline.invariants, parameter)
            return [(clause, FIXED, weight) for clause, weight in fixed] + [
                (knob.clause, slots.get(knob.name, FIXED), 1.0 if knob.range else knob.start)
                for knob in knobs.all
                if knob.parameter == parameter and (knob.range or knob.start)
            ]

        # An invariant bq stands before any end marker, so it is read from the parsed query.
        parsed_bq = "bq" in baseline.invariants
        self._end = "bf" if parsed_bq else "bq"
        self.additions = [] if parsed_bq else clauses("bq")
        if self._end not in baseline.invariants:
            self.additions += [(f"{{!func}}{one}", slot, factor) for one, slot, factor in clauses("bf")]
        boosts = [] if first(baseline.effective, "defType") == "dismax" else clauses("boost")
        self.multipliers = [f"{{!func}}{function}" for function, _, _ in boosts]
        self._exponent_slots = [slot for _, slot, _ in boosts]
        self._exponent_factors = np.array([factor for _, _, factor in boosts], np.float32)
        self._tie_slot = slots.get("tie")
        self._tie = float(
            first(baseline.effective | knobs.params(knobs.start) | baseline.invariants, "tie", "0")
        )

    def marked_params(self, point: Floats) -> Params:
        """Parameters that parse as `point` does, but with markers for weights."""
        marked = point.copy()
        marked[self._marked] = list(self.markers)
        return self.knobs.params(marked) | {
            "bq": "",
            "bf": "",
            "boost": "",
            self._end: _END_CLAUSES[self._end],
        }

    def text_part(self, parsed: str) -> str:
        """The parsed query, less the functions around it and the clauses from the end marker on."""
        parsed = parsed.removeprefix("FunctionScoreQuery(").partition(", scored by boost(")[0]
        before, marker, _ = parsed.partition(f")^{_END_MARKER}.0")
        return before.rpartition(" (")[0] if marker else parsed

    def weights(self, points: Floats) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
        """Slots × points, each point's tie, and multipliers × points of exponents."""
        weights = np.ones((points.shape[1] + 1, len(points)), np.float32)
        weights[1:] = points.T
        ties = weights[self._tie_slot] if self._tie_slot else np.full(len(points), self._tie, np.float32)
        return weights, ties, weights[self._exponent_slots] * self._exponent_factors[:, None]
