"""What tuning may change on a handler, and the parameters that each setting becomes."""

from tuner.solr.knobs.choosing import choose_knobs
from tuner.solr.knobs.knob import PHRASE_PARAMETERS, Knob, Knobs

__all__ = ["PHRASE_PARAMETERS", "Knob", "Knobs", "choose_knobs"]
