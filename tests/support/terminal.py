"""Runs a program on a pseudo-terminal, and records what it shows and when."""

import os
import pty
import subprocess
import termios
import time
from contextlib import suppress
from dataclasses import dataclass

ROWS, COLUMNS = 50, 100


@dataclass(frozen=True)
class Recording:
    """`chunks` pairs the seconds since the start with what was written then."""

    status: int
    seconds: float
    chunks: list[tuple[float, bytes]]

    @property
    def written(self):
        return b"".join(chunk for _, chunk in self.chunks)


def record(command, cwd=None, env=None):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    terminal = {"TERM": "xterm-256color", "LINES": str(ROWS), "COLUMNS": str(COLUMNS)}
    started, chunks = time.perf_counter(), []
    with (
        os.fdopen(ours, "rb", buffering=0) as screen,
        subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=os.environ | terminal | (env or {}),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        ) as program,
    ):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the program has ended
            while chunk := screen.read(65536):
                chunks.append((time.perf_counter() - started, chunk))
    return Recording(program.returncode, time.perf_counter() - started, chunks)
