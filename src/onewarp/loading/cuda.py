"""Batches on a GPU: workers send packets, and a thread here renders them one batch ahead."""

import dataclasses
import importlib
import itertools
import re
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..errors import needs_extra, printable
from ..render.cuda import Packet, Refused
from ..render.cuda.checking import sound_files
from .builder import BatchBuilder, Outcome
from .order import Job


def find_device(device: Any) -> Any:
    """None for the CPU; otherwise a `torch.device` that exists."""
    if str(device) == "cpu":
        return None
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise ValueError(f'device is "cpu", "cuda" or one such as "cuda:1"; got {device!r}')
    try:
        import torch

        if not torch.cuda.is_available():
            raise RuntimeError(
                f'device="{device}" needs an NVIDIA GPU, and PyTorch {torch.__version__} finds '
                'none. Check the driver and CUDA_VISIBLE_DEVICES, or use device="cpu"'
            )
        importlib.import_module("onewarp.render.cuda.stream")
    except ImportError as error:
        libraries = f"PyTorch, TorchCodec and Triton ({error})"
        raise ImportError(needs_extra(f'device="{device}"', libraries, "cuda")) from error
    found, count = torch.device(device), torch.cuda.device_count()
    if (found.index or 0) >= count:
        raise RuntimeError(f'there is no device "{device}": PyTorch finds {count} GPU(s)')
    return found


def on_device(
    build: Callable[[Iterator[Job]], Iterator[Outcome]],
    jobs: Iterator[Job],
    builder: BatchBuilder,
    device: Any,
) -> Generator[Outcome, None, None]:
    """The batches that `build` makes of `jobs`, with their packets rendered, as tensors."""
    from ..render.cuda.stream import side_stream

    sound_files()  # before workers are forked
    stream, (jobs, asked) = side_stream(device), itertools.tee(jobs)
    thread = ThreadPoolExecutor(1, "onewarp-gpu")

    def started() -> Iterator[tuple[Job, Future[Any]]]:
        group, kept = None, dict[Any, Any]()
        for outcome, job in zip(build(asked), jobs, strict=True):
            # Batches that mix the images of one group share their decoding.
            if not (outcome.mixed and job.group == group):
                group, kept = job.group, {}
            yield job, thread.submit(_render, outcome, stream, kept)

    try:
        for job, future in _one_ahead(started()):
            try:
                outcome, rendered = future.result()
            except Refused as refusal:
                warnings.warn(f"{printable(refusal)}; the CPU decodes its batch", RuntimeWarning, 2)
                on_cpu = dataclasses.replace(
                    builder, batch_format=builder.batch_format._replace(nvjpeg=False)
                )
                outcome, rendered = _render(on_cpu.build(job), stream, {})
            for images in rendered:
                stream.hand_over(images)
            yield (
                outcome
                if outcome.batch is None
                else outcome._replace(batch=outcome.batch.to(stream.device))
            )
    finally:
        # No waiting: the garbage collector may end an abandoned loop from a rendering thread.
        thread.shutdown(wait=False, cancel_futures=True)


def _render(outcome: Outcome, stream: Any, kept: dict[Any, Any]) -> tuple[Outcome, list[Any]]:
    """Put images in the place of a batch's packets, and return them too."""
    decoded, rendered = outcome.decoded, []
    parts = [] if outcome.batch is None else outcome.batch.parts
    for part in parts:
        if isinstance(packet := part.arrays["images"], Packet):
            decoded += sum(file.key not in kept for file in packet.files)
            part.arrays["images"] = stream.render(packet, kept)
            rendered.append(part.arrays["images"])
    return outcome._replace(decoded=decoded), rendered


def _one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Each item once the next has been fetched. An error still comes in its turn."""
    waiting = []
    try:
        for item in items:
            waiting.append(item)
            if len(waiting) > 1:
                yield waiting.pop(0)
    except Exception:
        yield from waiting
        raise
    yield from waiting
