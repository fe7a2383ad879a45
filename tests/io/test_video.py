"""Video files as sources of frames."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenery import smooth

import onewarp as ow

av = pytest.importorskip("av")
COUNT, SIZE = 30, (64, 88)
REORDERED = {"x264-params": "keyint=8:bframes=2:b-adapt=0:scenecut=0"}


def write_video(path, codec="libx264", options=REORDERED, uneven=False, turn=0):
    wide = smooth(SIZE[0], SIZE[1] + 2 * COUNT)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options)
        stream.height, stream.width = SIZE
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if turn:
            stream.set_display_rotation(turn)
        for n in range(COUNT):
            frame = av.VideoFrame.from_ndarray(wide[:, 2 * n : 2 * n + SIZE[1]].copy(), "rgb24")
            frame.pts, frame.time_base = n + (n * n // 7 if uneven else 0), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def played(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"uneven": True}),
        ("a.mp4", {"options": {"x264-params": "keyint=8:bframes=3:b-adapt=0:open-gop=1"}}),
        ("a.mp4", {"options": {"x264-params": "keyint=8:intra-refresh=1"}}),
        ("a.mkv", {"uneven": True}),
        ("a.ts", {}),
        ("a.avi", {}),
        ("a.avi", {"codec": "mjpeg", "options": {}}),
        ("a.MOV", {"codec": "mpeg4", "options": {"g": "8", "bf": "2"}}),
        ("a.mpg", {"codec": "mpeg2video", "options": {"g": "8", "bf": "2"}}),
        ("a.webm", {"codec": "libvpx-vp9", "options": {"g": "8", "deadline": "realtime"}}),
    ],
    ids=str,
)
def test_a_frame_is_the_same_however_it_is_reached(tmp_path, name, settings):
    path = write_video(tmp_path / name, **settings)
    data, frames = ow.read_dataset(path), played(path)
    assert len(data) == len(frames) == COUNT
    for n in [*np.random.default_rng(0).permutation(COUNT).tolist(), *range(0, COUNT, 3), 4, 4]:
        assert (data[n].meta["video"], data[n].meta["frame"]) == (name, n)
        assert_array_equal(data[n].image, frames[n])


def test_a_frame_is_the_image_of_a_row(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    data = ow.from_rows([{"image": ow.VideoFrame(path, 9), "boxes": [[1, 2, 30, 40]]}])
    assert_array_equal(data[0].image, played(path)[9])
    with pytest.raises(ow.DataError, match="has 30 frames"):
        ow.Sample(ow.VideoFrame(path, 30))


CVAT = """<annotations><version>1.1</version><meta><task><size>3</size><mode>interpolation</mode>
<labels><label><name>car</name></label></labels>
<original_size><width>88</width><height>64</height></original_size></task>
<source>walk.mp4</source></meta><track id="4" label="car">
<box frame="2" outside="0" keyframe="1" xtl="10" ytl="5" xbr="30" ybr="25"/>
</track></annotations>"""


@pytest.mark.parametrize("beside", [True, False])
@pytest.mark.parametrize(
    ("name", "text"),
    [("walk.txt", "3,4,10,5,20,20,1,1,1\n"), ("labels.xml", CVAT)],
    ids=["mot", "cvat"],
)
def test_tracking_labels_open_on_their_video(tmp_path, name, text, beside):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / name).write_text(text)
    video = write_video(tmp_path / ("set/walk.mp4" if beside else "other.mkv"))
    data = ow.read_dataset(tmp_path / "set", images=None if beside else video, strict=True)
    (clip,) = ow.Clips(data, 3)
    assert_array_equal(clip.images, played(video)[:3])
    assert [frame.track_ids.tolist() for frame in clip] == [[], [], [4]]
    assert clip[2].boxes.tolist() == [[10, 5, 30, 25]]


def test_a_turned_video_is_shown_upright(tmp_path):
    path = write_video(tmp_path / "phone.mp4", turn=90)
    assert_array_equal(ow.read_dataset(path)[3].image, np.rot90(played(path)[3]))
    assert ow.read_dataset(path, exif=False)[3].size == SIZE


def test_clips_of_a_folder_of_videos_with_a_cache(tmp_path):
    frames = played(write_video(tmp_path / "a.mp4"))
    write_video(tmp_path / "b.mp4")
    clips = ow.Clips(ow.read_dataset(tmp_path), 3, 13)
    loader = ow.Loader(clips, batch_size=8, workers=0, cache=tmp_path / "cache", layout="HWC")
    for _ in range(2):
        (batch,) = loader
        for images, index in zip(batch.images, batch.indices, strict=True):
            assert_array_equal(images, frames[index % 4 :: 13][:3])
        assert loader.decoded == 24


@pytest.mark.slow
def test_workers_go_on_from_decoders_that_they_inherit(tmp_path):
    clips = ow.Clips(ow.read_dataset(write_video(tmp_path / "a.mp4")), 2, 5)
    loaders = (ow.Loader(clips, ow.recipes.yolo(64), batch_size=9, workers=n) for n in (0, 2))
    for alone, shared in zip(*map(list, loaders), strict=True):
        assert_array_equal(alone.images, shared.images)


def test_frames_are_exported_as_images(tmp_path):
    data = ow.read_dataset(write_video(tmp_path / "a.mp4"))[:3]
    ow.write_dataset(data, tmp_path / "out", "coco")
    assert_array_equal(ow.read_dataset(tmp_path / "out")[2].image, data[2].image)


def test_an_edited_or_broken_video_is_noticed(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    before = ow.read_dataset(path)[5].image
    frames = played(write_video(path, options={"crf": "45"}))
    assert_array_equal(ow.read_dataset(path)[6].image, frames[6])
    assert not np.array_equal(before, frames[5])
    for content in b"", path.read_bytes()[:900], b"ffconcat version 1.0\nfile a.mp4\n":
        (tmp_path / "b.mp4").write_bytes(content)
        with pytest.raises(ow.DataError, match=r"b\.mp4.*cannot be read as a video"):
            ow.read_dataset(tmp_path / "b.mp4")
