import sys
from pathlib import Path

from conftest import processes_of

from toolkit.nodes.process import run_process

STUBBORN = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
print("ready", flush=True)
time.sleep(600)
"""


def run(code, limit):
    options = {"environment": {}, "output": Path("out"), "limit_seconds": limit, "watch": lambda: None}
    return run_process([sys.executable, "-c", code], launch="test-process", **options)


def test_processes_that_detach_and_ignore_sigterm_are_gone(monkeypatch):
    monkeypatch.setattr("toolkit.nodes.process._GRACE_SECONDS", 0.5)
    assert run(STUBBORN, 1).exit_status is None
    assert Path("out").read_text().count("ready") == 2
    assert not processes_of("test-process")


def test_a_command_that_leaves_a_child_is_noticed():
    ended = run("import os, time\nif os.fork() == 0: time.sleep(600)", None)
    assert (ended.exit_status, ended.left_running) == (0, True)
    assert not processes_of("test-process")
