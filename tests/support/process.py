"""Subprocesses that have a deadline and leave nothing running."""
import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

TIMEOUT_S = 60


@dataclass(repr=False)
class Result:
    argv: list
    status: int  # -N if signal N ended it
    stdout: str
    stderr: str

    def __repr__(self):
        return f"$ {shlex.join(self.argv)}\n{self.stdout}{self.stderr}[status {self.status}]"

    def check(self, status=0):
        """Fail the test, showing all output, unless the command ended with this status."""
        __tracebackhide__ = True
        if self.status != status:
            pytest.fail(f"expected status {status}:\n{self}")
        return self


def poll(condition, timeout=TIMEOUT_S):
    """Return when `condition()` holds or the time is up."""
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)


def status_of(folder):
    try:
        return dict(re.findall(r"^(\w+):\s*(\S+)", (folder / "status").read_text(), re.MULTILINE))
    except OSError:
        return {}


def group_members(group):
    """The living processes of a process group."""
    return [status for status in map(status_of, Path("/proc").glob("[0-9]*"))
            if status.get("NSpgid") == str(group) and status["State"] != "Z"]


def _text(file):
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), size, 0).decode(errors="replace")


def _as_in_the_foreground():
    # Not a new session: Linux gives each an equal share of the cores, whatever its niceness.
    os.setpgrp()
    # If the tests run under `&` or nohup, these come ignored, and a child would keep them so.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)


class Process:
    """A command in a process group of its own, which is killed on leaving the `with` block.

    `env` adds to the environment. The other options are Popen's: pass stdin=PIPE and stdout=PIPE
    to hold a conversation through `popen`.
    """

    def __init__(self, *argv, env=None, **options):
        self.argv = [str(word) for word in argv]
        self._out, self._err = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._out, "stderr": self._err}
        self.popen = subprocess.Popen(self.argv, env={**os.environ, **(env or {})}, text=True,
                                      preexec_fn=_as_in_the_foreground, **{**streams, **options})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        with self.popen, self._out, self._err:
            pass

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)

    def result(self):
        """The output so far; the status is None while the command runs."""
        return Result(self.argv, self.popen.poll(), _text(self._out), _text(self._err))

    def wait(self, timeout=TIMEOUT_S):
        __tracebackhide__ = True
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(timeout)
            return self.result()
        pytest.fail(f"still running after {timeout} s:\n{self.result()}")

    def wait_until(self, condition, what, timeout=TIMEOUT_S):
        """Poll until `condition()` holds. Fail the test if the command or the time ends first."""
        __tracebackhide__ = True
        poll(lambda: self.popen.poll() is not None or condition(), timeout)
        if not condition():
            pytest.fail(f"waited in vain for {what}:\n{self.result()}")

    def wait_for(self, text, timeout=TIMEOUT_S):
        """Wait for `text` on stdout or stderr."""
        self.wait_until(lambda: text in _text(self._out) + _text(self._err), repr(text), timeout)


def run(*argv, input="", timeout=TIMEOUT_S, **options):
    """Run a command to its end, whatever its status; `.check()` the Result to insist on one."""
    __tracebackhide__ = True
    with tempfile.TemporaryFile("w+") as stdin:
        stdin.write(input)
        stdin.seek(0)
        with Process(*argv, stdin=stdin, **options) as process:
            return process.wait(timeout)
