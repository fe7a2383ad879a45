"""Batches on a GPU: workers send packets, and a thread of the caller draws them one batch ahead."""

import dataclasses
import importlib
import itertools
import re
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..render.cuda import Packet, Refused
from .maker import Made, Maker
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
        raise ImportError(
            f'device="{device}" needs PyTorch, torchvision and Triton ({error}): '
            "pip install 'onewarp[cuda]'"
        ) from error
    found, count = torch.device(device), torch.cuda.device_count()
    if (found.index or 0) >= count:
        raise RuntimeError(f'there is no device "{device}": PyTorch finds {count} GPU(s)')
    return found


def on_device(
    make: Callable[[Iterator[Job]], Iterator[Made]], jobs: Iterator[Job], maker: Maker, device: Any
) -> Generator[Made, None, None]:
    """The batches that `make` makes of `jobs`, with their packets drawn, as tensors."""
    from ..render.cuda.stream import side_stream

    stream, (jobs, asked) = side_stream(device), itertools.tee(jobs)
    with ThreadPoolExecutor(1, "onewarp-gpu") as thread:

        def started() -> Iterator[tuple[Job, Future[Any]]]:
            group, kept = None, dict[Any, Any]()
            for one, job in zip(make(asked), jobs, strict=True):
                # Batches that mix the images of one group share their decoding.
                if not (one.mixed and job.group == group):
                    group, kept = job.group, {}
                yield job, thread.submit(_draw, one, stream, kept)

        for job, future in _one_ahead(started()):
            try:
                one, images = future.result()
            except Refused as refusal:
                # The CPU then decodes the file, or raises or skips as it would without a GPU.
                form = maker.form._replace(nvjpeg=False)
                one = dataclasses.replace(maker, form=form).make(job)
                warnings.warn(f"{refusal}; the CPU decoded its batch", RuntimeWarning, 2)
                one, images = _draw(one, stream, {})
            for tensor in images:
                stream.hand_over(tensor)
            yield one if one.batch is None else one._replace(batch=one.batch.to(stream.device))


def _draw(made: Made, stream: Any, kept: dict[Any, Any]) -> tuple[Made, list[Any]]:
    """Put images in the place of a batch's packets, and list them."""
    drawn = {} if made.batch is None else made.batch.drawn
    decoded, images = made.decoded, []
    for name, packet in drawn.items():
        if isinstance(packet, Packet):
            decoded += sum(file.key not in kept for file in packet.files)
            drawn[name] = stream.draw(packet, kept)
            images.append(drawn[name])
    return made._replace(decoded=decoded), images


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
