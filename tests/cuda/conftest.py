"""Without a GPU, the real kernels run in Triton's interpreter, on CPU tensors and with
TorchCodec's CPU decoder. With TRITON_INTERPRET=0 the same tests run on the GPU."""

import contextlib
import os
import threading
from types import SimpleNamespace

import pytest

INTERPRETED = os.environ["TRITON_INTERPRET"] == "1"


@pytest.fixture(scope="session")
def torch():
    pytest.importorskip("torchcodec")
    pytest.importorskip("triton")
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def device(torch):
    return torch.device("cpu" if INTERPRETED else "cuda:0")


@pytest.fixture
def gpu(torch, device, monkeypatch):
    """Makes `device="cuda"` work here. Returns the calls that would have gone to CUDA."""
    from onewarp.render.cuda import device as drawing
    from onewarp.render.cuda import stream

    calls = []
    if not INTERPRETED:
        yield calls
        return

    def log(name):
        return lambda *arguments, **options: calls.append((name, threading.current_thread().name))

    @contextlib.contextmanager
    def on_stream(_):
        log("enter")()
        try:
            yield
        finally:
            log("leave")()

    cuda = SimpleNamespace(
        Stream=lambda device, priority: "side",
        Event=lambda blocking: SimpleNamespace(record=log("record"), synchronize=log("wait")),
        device=lambda device: contextlib.nullcontext(),
        stream=on_stream,
        current_stream=lambda device: "caller's",
    )
    monkeypatch.setattr(stream, "torch", SimpleNamespace(cuda=cuda))
    side = stream.SideStream(device)
    monkeypatch.setattr(stream, "side_stream", lambda _: side)
    monkeypatch.setattr(torch.Tensor, "record_stream", log("record_stream"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(drawing, "TILE", (64, 64))  # the interpreter's time goes by the tile
    yield calls
    for thread in threading.enumerate():  # the interpreter cannot run on two at once
        if thread.name.startswith("onewarp-gpu"):
            thread.join(30)
