"""The loader on archives, shards and a slow server, against the same images as loose files."""

import asyncio
import json
import multiprocessing
import shutil
import socket
import tempfile
import time
from pathlib import Path

import method

method.prepare_process()

import numpy as np  # noqa: E402
import peers  # noqa: E402
import pyarrow.parquet  # noqa: E402
import simplejpeg  # noqa: E402
import webdataset  # noqa: E402

import onewarp as ow  # noqa: E402

COUNT, DELAY = 512, 0.03


def loader(data, recipe="affine", **options):
    pipe = getattr(ow.recipes, recipe)(640)
    return ow.Loader(data, pipe, batch_size=method.BATCH, **{"workers": 0} | options)


def by_webdataset(folder):
    transform, out = (
        peers.albumentations("affine", 640),
        np.zeros((method.BATCH, 3, 640, 640), "f4"),
    )
    shards = webdataset.WebDataset(sorted(map(str, folder.glob("*.tar"))), shardshuffle=4)
    records = method.endless(shards.shuffle(100))
    while True:
        for slot, record in zip(out, records, strict=False):
            labels = json.loads(record["json"])
            boxes = np.array(labels["boxes"], "f4").reshape(-1, 4)
            image, _ = transform(
                simplejpeg.decode_jpeg(record["jpg"]), boxes, labels["labels"], None
            )
            slot[:] = image.transpose(2, 0, 1)
        yield out


def local(folder, data):
    ow.write_dataset(data, folder / "shards", "webdataset", shards=4)
    rows = [
        {
            # Two bytes after its end make each copy distinct, or Parquet would store it once.
            "image": {"bytes": Path(s.path).read_bytes() + n.to_bytes(2), "path": f"{n}.jpg"},
            "height": s.size[0],
            "width": s.size[1],
            "objects": {"bbox": s.boxes.tolist(), "category": s.labels.tolist()},
        }
        for n, s in enumerate(data)
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "a.parquet", 100)
    opened = {
        "Loose files": data,
        "Zip, deflated": ow.read_dataset(
            shutil.make_archive(folder / "a", "zip", folder / "loose"), masks=False
        ),
        "WebDataset shards": ow.read_dataset(folder / "shards"),
        "Parquet": ow.read_dataset(folder / "a.parquet", box_format="xyxy"),
    }
    contenders = {name: method.endless(loader(each)) for name, each in opened.items()}
    times = method.race(
        contenders | {"webdataset with albumentations": by_webdataset(folder / "shards")}, 256, 64
    )
    rows = [[name, ms, times["Loose files"] / ms] for name, ms in times.items()]
    method.table(["Local data", "CPU ms an image", "Rate, of loose files'"], rows)


def serve(listener, folder):
    """Answers each request after DELAY, and costs little CPU."""

    async def answer(reader, writer):
        while line := await reader.readline():
            await reader.readuntil(b"\r\n\r\n")
            await asyncio.sleep(DELAY)
            path = folder / line.split()[1].decode().lstrip("/")
            body, status = (path.read_bytes(), 200) if path.is_file() else (b"", 404)
            writer.write(f"HTTP/1.1 {status} \r\nContent-Length: {len(body)}\r\n\r\n".encode())
            writer.write(b"" if line.startswith(b"HEAD") else body)

    async def run():
        await (await asyncio.start_server(answer, sock=listener, backlog=512)).serve_forever()

    asyncio.run(run())


def rate(batches, most=COUNT):
    """Images a second by the clock, over an epoch."""
    start, count = time.perf_counter(), 0
    for batch in batches:
        if (count := count + len(batch)) >= most:
            break
    return count / (time.perf_counter() - start)


def best_rate(batches):
    """Of three epochs, each of which reads every file. The first also makes the buffers."""
    return max(rate(batches) for _ in range(3))


def remote(folder, data):
    listener = socket.create_server(("127.0.0.1", 0))
    # As real servers do. Or the end of a reply waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = multiprocessing.Process(target=serve, args=(listener, folder), daemon=True)
    server.start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/loose/images"
    # The local rates first: a process that has met a remote file looks ahead for all its loaders.
    cases = {recipe: loader(data, recipe) for recipe in ("affine", "yolo")}
    near = {recipe: best_rate(each) for recipe, each in cases.items()}
    far, rows = ow.read_dataset(folder / "loose/annotations.json", images=url, masks=False), []
    for recipe in cases:
        ahead = best_rate(loader(far, recipe))
        plain = rate(loader(far, recipe, read_ahead=0), 64)
        rows.append(
            [recipe, round(near[recipe]), round(ahead), ahead / near[recipe], plain / near[recipe]]
        )
    header = ["Recipe", "Local, a second", "At 30 ms a request", "Share", "Without reading ahead"]
    method.table(
        header, [[f"{cell}" if type(cell) is int else cell for cell in row] for row in rows]
    )
    server.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        labels = method.copies(method.DATA / "coco/instances.json", Path(scratch, "loose"), COUNT)
        loose = ow.read_dataset(labels, masks=False)
        local(Path(scratch), loose)
        remote(Path(scratch), loose)
