"""Seconds in a new process: to import onewarp, and from the start to the first batch.

With PYTHONPATH set to another version's `src`, it times that one.
"""

import os
import subprocess
import sys
import tempfile

from method import DATA, table

PROGRAM = """
import sys, time
start = time.perf_counter()
import onewarp as ow
imported = time.perf_counter()
data = ow.read_dataset(sys.argv[1])
loader = ow.Loader(data, ow.recipes.affine(640), batch_size=16, workers=int(sys.argv[2]))
next(iter(loader))
print(imported - start, time.perf_counter() - start)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "NUMBA_CACHE_DIR": folder}

        def seconds(workers):
            """By the clock, twice; and of CPU time, in all its processes."""
            command = [sys.executable, "-c", PROGRAM, DATA / "coco/instances.json", str(workers)]
            before = os.times()
            said = subprocess.check_output(command, env=environment)
            return [*map(float, said.split()), sum(os.times()[2:4]) - sum(before[2:4])]

        rows = [["First run ever", *seconds(0)]]
        seconds(0)  # finishes what the first left to a helper
        for name, workers in ("Later, in the caller", 0), ("Later, two workers", 2):
            rows.append([name, *sorted([seconds(workers) for _ in range(3)], key=max)[1]])
    table(["Seconds", "Import", "First batch", "CPU time in all"], rows)


if __name__ == "__main__":
    main()
