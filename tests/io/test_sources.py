"""Images from anywhere that bytes can be read."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import onewarp as ow
from onewarp.io.sources import Memory, Span, open_stream


def grey(level, format="JPEG"):
    Image.new("RGB", (32, 24), (level,) * 3).save(file := io.BytesIO(), format)
    return file.getvalue()


class Counted(ow.ByteSource):
    def __init__(self, name, content, failure=None):
        self.name = self.key = name
        self.content, self.failure, self.reads = content, failure, 0

    def read(self, start=0, stop=None):
        self.reads += 1
        if self.failure:
            raise self.failure
        return self.content[start:stop]

    def version(self):
        return len(self.content)


def rows(*files):
    return ow.from_rows({"image": file, "size": (24, 32)} for file in files)


def test_a_source_of_ones_own_is_read_once_and_not_again_from_a_cache(tmp_path):
    files = [Counted("a.jpg", grey(20)), Counted("b.jpg", grey(220))]
    data = rows(*files)
    assert data[0].size == (24, 32) and [file.reads for file in files] == [0, 0]
    loader = ow.Loader(data, batch_size=2, workers=0, train=False, cache=tmp_path)
    for _ in range(2):
        (batch,) = loader
        assert np.asarray(batch.images).mean((1, 2, 3)).tolist() == [20, 220]
    assert [file.reads for file in files] == [1, 1]


@pytest.mark.parametrize("failure", [TimeoutError("slow"), ValueError("a closed connection")])
def test_a_failure_to_read_is_never_skipped_as_damage(failure):
    data = rows(Counted("a.jpg", grey(20)), Counted("b.jpg", b"", failure))
    with pytest.raises(ow.ReadError, match=rf"b\.jpg.*{failure}") as raised:
        list(ow.Loader(data, batch_size=2, workers=0, train=False, on_error="skip"))
    assert raised.value.__cause__ is failure and not isinstance(raised.value, ow.DataError)


def test_a_url_is_not_taken_for_a_local_path():
    with pytest.raises(ValueError, match="ftp://"):
        rows("ftp://127.0.0.1/a.jpg")
    with pytest.raises(ValueError, match="ftp://"):
        ow.Sample("ftp://127.0.0.1/a.jpg")


@given(st.binary(max_size=40), *[st.integers(0, 50)] * 4)
def test_spans_and_streams_read_as_slices_do(content, start, length, first, last):
    span, part = Span(Memory(content), start, length, "a span"), content[start : start + length]
    assert span.read() == part and span.read(first, last) == part[first:last]
    with open_stream(span, 4) as stream:
        stream.seek(first)
        assert stream.read(last) + stream.read() == part[first:]
