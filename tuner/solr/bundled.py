"""The configsets and judgements that ship with tuner."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries both folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

CONFIGSETS = _ROOT / "solr"
JUDGEMENTS = _ROOT / "judgements"
