import os

import pytest

from tuner.files import write_whole
from tuner.tables import frame_of, write_csv


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.csv"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"out\.csv"):
        write_csv(path, frame_of(["a"], [[1]]))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_link_and_its_files_permissions_stay(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_whole(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, b"new")
        assert reader.read() == b"new"


def test_a_redirected_stream_keeps_its_file(tmp_path):
    path = tmp_path / "log"
    with path.open("ab", buffering=0) as stream:
        stream.write(b"before ")
        write_whole(f"/dev/fd/{stream.fileno()}", b"new")
        stream.write(b" after")
    assert path.read_bytes() == b"before new after"
