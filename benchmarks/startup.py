"""Wall-clock seconds in a new process: to import onewarp, and from the start to the first batch."""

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
next(iter(ow.Loader(data, ow.recipes.affine(640), batch_size=16, workers=int(sys.argv[2]))))
print(imported - start, time.perf_counter() - start)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def seconds(workers):
            command = [sys.executable, "-c", PROGRAM, DATA / "coco/instances.json", str(workers)]
            return list(map(float, subprocess.check_output(command, env=environment).split()))

        rows = [["First run ever", *seconds(0)]]
        for name, workers in ("Later, in the caller", 0), ("Later, two workers", 2):
            rows.append([name, *sorted([seconds(workers) for _ in range(5)], key=max)[2]])
    table(["Seconds", "Import", "First batch"], rows)


if __name__ == "__main__":
    main()
