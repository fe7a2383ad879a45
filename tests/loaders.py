"""Small datasets and comparisons for the tests of loaders."""

import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scenery import rectangle, smooth

import onewarp as ow

MOSAIC = ow.Pipeline(
    [ow.Mosaic(32, epochs=range(1)), ow.Affine(rotate=(-30, 30), size=32), ow.HorizontalFlip()]
)


def labeled(image, index, **fields):
    box = [2, 3, 12 + index % 5, 14]
    return ow.Sample(image, boxes=[box], labels=[index], polygons=[[rectangle(*box)]], **fields)


def arrays(count, sizes=((24, 32),)):
    """Sample n has the label n."""
    return [labeled(smooth(*sizes[n % len(sizes)], seed=n), n) for n in range(count)]


def files(folder, count, size=(48, 64), suffix="jpg"):
    paths = [folder / f"{n:03}.{suffix}" for n in range(count)]
    for n, path in enumerate(paths):
        Image.fromarray(smooth(*size, seed=n)).save(path)
    return [labeled(path, n) for n, path in enumerate(paths)]


def bits(batches):
    """Values that are equal only if the batches are."""
    return [
        (b.indices.tolist(), b.images.shape, b.images.tobytes(), np.concatenate(b.boxes).tobytes())
        for b in batches
    ]


def served(batches):
    return [
        index for batch in batches for index in batch.indices[: len(batch) - batch.pad].tolist()
    ]


def start(folder, source, *arguments, **options):
    """Run a script as a user would, with these helpers at hand."""
    script = folder / "script.py"
    script.write_text("import onewarp as ow\nfrom loaders import *\n" + textwrap.dedent(source))
    paths = [Path(__file__).parent, Path(ow.__file__).parents[1]]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    return subprocess.Popen(
        [
            *options.pop("within", ()),
            sys.executable,
            *options.pop("before", ()),
            script,
            *map(str, arguments),
        ],
        env=environment | options.pop("env", {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def run(folder, source, *arguments, **options):
    with start(folder, source, *arguments, **options) as process:
        try:
            output, errors = process.communicate(timeout=600)
        finally:
            process.kill()
    assert process.returncode == 0, errors[-6000:]
    return output


def run_on_loopback(folder, source, *arguments, env=None, **options):
    """Ray and PyTorch's store listen on every interface, and look their addresses up by DNS.
    So they get a network of their own, with only loopback, where the system offers one."""
    within = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*within, "true"]).returncode:
        within = []
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    env = {"GLOO_SOCKET_IFNAME": loopback, "RES_OPTIONS": "attempts:0", **(env or {})}
    return run(folder, source, *arguments, within=within, env=env, **options)


def run_with_torchrun(folder, source, *arguments):
    """On two processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    return run_on_loopback(folder, source, *arguments, before=torchrun, env={"HF_HUB_OFFLINE": "1"})


def run_with_ray(folder, source, *arguments):
    # Ray asks cloud metadata services where it runs, also with its statistics off, unless this
    # file exists; and it finds its address by a route to the internet, unless clusters are off.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = {
        "HOME": str(folder),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # or other tests starve its workers
    }
    return run_on_loopback(folder, source, *arguments, env=environment)


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()
