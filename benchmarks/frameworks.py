"""Timing a framework that needs a Python of its own: both ends of the pipe."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def use_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@contextlib.contextmanager
def framework(python, script, *arguments, cwd=None):
    """A function that has it make some batches, and gives their CPU seconds and images.

    That gives None if the framework has stopped, or if there is no `python`.
    """
    if python is None:
        yield lambda batches: None
        return
    command = [python, Path(__file__).with_name(script), *arguments]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": cwd}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stderr=log, **options) as process,
    ):

        def turn(batches):
            if process.poll() is not None:
                return None
            process.send_signal(signal.SIGCONT)
            print(batches, file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                process.wait()
                log.seek(0)
                print(f"{arguments[0]} stopped:\n{log.read()[-2000:]}", file=sys.stderr)
                return None
            process.send_signal(signal.SIGSTOP)  # or its threads would share the core with our turn
            return [float(number) for number in line.split()]

        try:
            yield turn
        finally:
            process.kill()


def serve(*systems):
    """Run the generator that the command line names. It yields each batch's number of images."""
    report, sys.stdout = os.fdopen(os.dup(1), "w"), sys.stderr
    os.dup2(2, 1)
    batches, start = {system.__name__: system for system in systems}[sys.argv[1]](*sys.argv[2:]), 0
    for line in sys.stdin:
        images = sum(itertools.islice(batches, int(line)))
        # From the last report on, since a framework's threads work ahead.
        now = time.process_time()
        print(now - start, images, file=report, flush=True)
        start = now


def compared(totals, ours, python):
    """A table's last two cells: the framework's milliseconds an image, and their ratio to ours."""
    if not totals["their_images"]:
        return ["failed" if python else "absent", ""]
    theirs = 1e3 * totals["theirs"] / totals["their_images"]
    return [theirs, theirs / ours]
