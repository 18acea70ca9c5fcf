import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Each test starts as a new user does: in an empty folder, with `tuner` on PATH and no settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("TUNER_SOLR", "TUNER_CONFIG", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
