import hashlib
import os
import shutil
import struct
import sys
import zlib

import numpy as np
import PIL
import pytest
import simplejpeg
from loaders import MOSAIC, bits, files, labeled, run
from PIL import Image
from scenery import blank, noise, smooth

import onewarp as ow
from onewarp.io.sources import File
from onewarp.picture import Encoded

CROPS = ow.Pipeline([ow.ScaleJitter(96, (0.1, 2)), ow.RandomCrop(40)])


def epoch(data, pipe=None, workers=0, **options):
    """The batches' bits, and how many files were decoded for them."""
    with ow.Loader(data, pipe, batch_size=4, workers=workers, **options) as loader:
        return bits(loader), loader.decoded


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.mark.parametrize("pipe", [CROPS, MOSAIC])
def test_it_changes_no_result_and_is_shared(pipe, tmp_path, cache):
    data = files(tmp_path, 12, (150, 200))
    wanted, _ = epoch(data, pipe)
    assert epoch(data, pipe, 2, cache=cache)[0] == wanted
    assert epoch(data, pipe, 0, cache=cache) == epoch(data, pipe, 3, cache=cache) == (wanted, 0)
    assert epoch(data, pipe, cache=cache, seed=1)[0] == epoch(data, pipe, seed=1)[0]


def test_every_kind_of_image_comes_back_the_same(shared, cache):
    paths = sorted(path for path in (shared / "data" / "images").iterdir() if "16" not in path.name)
    data = [ow.Sample(image) for path in paths for image in (path, path.read_bytes())]
    for pipe in None, ow.Resize(9):
        wanted, _ = epoch(data, pipe)
        assert epoch(data, pipe, cache=cache)[0] == wanted
        assert epoch(data, pipe, cache=cache) == (wanted, 0)


def test_a_changed_file_is_decoded_again_even_with_its_old_time_and_size(tmp_path, cache):
    data = files(tmp_path, 4, suffix="bmp")
    before, status = epoch(data, cache=cache)[0], os.stat(data[0].path)
    Image.fromarray(blank(48, 64)).save(data[0].path)
    os.utime(data[0].path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert epoch(data, cache=cache) == (epoch(data)[0], 1) != (before, 1)
    os.remove(data[1].path)
    with pytest.raises(ow.DataError, match=r"001\.bmp"):
        epoch(data, cache=cache)


def test_a_wrong_declared_size_is_an_error_also_for_a_cached_file(tmp_path, cache):
    data = files(tmp_path, 1)
    epoch(data, cache=cache)
    with pytest.raises(ow.DataError, match="its labels are for 128 x 96"):
        epoch([ow.Sample(Encoded(File(data[0].path), (96, 128)))], cache=cache)


def test_the_limit_holds_with_several_writers(tmp_path, cache):
    data = files(tmp_path, 40)
    wanted, _ = epoch(data)
    assert epoch(data, None, 4, cache=cache, cache_limit=130_000)[0] == wanted
    assert size(cache) <= 130_000
    assert epoch(data, cache=cache, cache_limit=130_000) == (wanted, 30)


@pytest.mark.parametrize("name", ["index", "pixels"])
@pytest.mark.parametrize("harm", ["cut", "zeroed", "removed"])
def test_what_a_crash_leaves_is_only_a_miss_and_is_mended(name, harm, tmp_path, cache):
    data = files(tmp_path, 8)
    wanted, _ = epoch(data, cache=cache)
    (file,) = cache.glob(f"*.{name}")
    content = np.fromfile(file, np.uint8)
    content[len(content) // 3 :][:100] *= harm != "zeroed"
    content[: len(content) // 2 + 7 if harm == "cut" else None].tofile(file)
    if harm == "removed":
        file.unlink()
    got, decoded = epoch(data, cache=cache)
    assert got == wanted and decoded
    assert epoch(data, cache=cache) == (wanted, 0)


def test_the_folder_may_be_deleted_during_training(tmp_path, cache):
    data = files(tmp_path, 8)
    plain, cached = (ow.Loader(data, batch_size=4, workers=0, cache=c) for c in (None, cache))
    assert bits(plain) == bits(cached)
    shutil.rmtree(cache, ignore_errors=True)
    assert bits(plain) == bits(cached)


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
@pytest.mark.slow
def test_a_full_disk_is_a_warning(tmp_path, cache):
    data = files(tmp_path, 8)
    script = """
        import resource, sys, warnings
        data = [labeled(path, n) for n, path in enumerate(sorted(Path(sys.argv[1]).glob("*.jpg")))]
        wanted = bits(ow.Loader(data, batch_size=4, workers=0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
        with warnings.catch_warnings(record=True) as caught:
            assert bits(ow.Loader(data, batch_size=4, workers=0, cache=sys.argv[2])) == wanted
        print(*[warning.message for warning in caught], sep="\\n")
    """
    (line,) = run(tmp_path, script, tmp_path, cache).splitlines()
    assert "takes no more images" in line
    assert epoch(data, cache=cache) == (epoch(data)[0], 6)


def test_arrays_are_not_cached(cache):
    assert epoch([labeled(smooth(), 0)], cache=cache)[1] == size(cache) == 0


@pytest.mark.parametrize("harm", ["removed", "emptied"])
@pytest.mark.parametrize("name", ["index", "pixels"])
def test_a_running_loader_gets_no_other_image_after_a_file_is_lost(name, harm, tmp_path, cache):
    data = files(tmp_path, 8)
    running = ow.Loader(data, batch_size=4, workers=0, train=False, cache=cache)
    wanted = bits(running)
    (file,) = cache.glob(f"*.{name}")
    file.unlink() if harm == "removed" else file.write_bytes(b"")
    assert epoch(data[::-1], cache=cache)[0] == epoch(data[::-1])[0]
    assert bits(running) == wanted


def test_damage_that_a_crop_does_not_reach_is_no_error_with_a_cache_either(tmp_path, cache):
    Image.fromarray(noise(256, 256)).save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10] + b"\xff\xd9")
    data = [ow.Sample(path)]
    assert epoch(data, ow.CenterCrop(32), cache=cache)[0] == epoch(data, ow.CenterCrop(32))[0]
    with pytest.raises(ow.DataError, match="cut off"):
        epoch(data, cache=cache)


def test_no_pixels_in_memory_outlive_an_edit(tmp_path):
    path, pipe = tmp_path / "a.bmp", ow.Mosaic(32, fill=0)
    Image.new("RGB", (64, 48)).save(path)
    data = [ow.Sample(path)] * 4
    loader, tiles = ow.Loader(data, pipe, batch_size=4, workers=0), ow.Tiles(data[0], 16)
    for level in 10, 20, 30:
        Image.new("RGB", (64, 48), (level,) * 3).save(path)
        assert tiles[0].image.max() == next(iter(loader)).images.max() == level


def write_version_1(cache, paths, reduce=1):
    """As the first release did, but all in one grey that shows which pixels came from there."""
    index, words = b"", np.full((48, 64), 0xFF070707, np.uint32)
    libraries = simplejpeg.__version__, PIL.__version__
    for path in paths:
        status = os.stat(path)
        file = (str(path), None, True), status.st_size, status.st_mtime_ns, status.st_ctime_ns
        known = file, True, 48 * reduce, 64 * reduce, reduce, libraries
        key = hashlib.blake2b(ascii(known).encode(), digest_size=20).digest()
        sums = zlib.crc32(words.sum(1, np.uint32))
        claim = struct.pack("<20s3I6f4x", key, 48, 64, sums, reduce, 0, 0, 0, reduce, 0)
        index += claim + zlib.crc32(claim).to_bytes(4)
    cache.mkdir()
    (cache / "onewarp-v1.index").write_bytes(index)
    (cache / "onewarp-v1.pixels").write_bytes(words.tobytes() * len(paths))


def test_a_cache_of_version_1_serves_the_files_that_look_as_they_did(tmp_path, cache):
    modes = {"a.jpg": "RGB", "b.png": "L", "clear.png": "RGBA", "deep.png": "I;16"}
    for name, mode in modes.items():
        Image.new(mode, (64, 48)).save(tmp_path / name)
    write_version_1(cache, paths := [tmp_path / name for name in modes])
    data = [ow.Sample(path) for path in paths]
    loader = ow.Loader(data, batch_size=1, workers=0, train=False, cache=cache)
    assert [batch.images.max() for batch in loader] == [7, 7, 255, 0]


def test_a_cache_of_version_1_serves_the_jpegs_that_are_reduced_as_they_were(
    tmp_path, cache, monkeypatch
):
    monkeypatch.setattr("onewarp.render.needs.LEAST_TO_REDUCE", 0)
    busy = Image.fromarray(np.random.default_rng(0).integers(99, 255, (96, 128, 3), np.uint8))
    busy.save(tmp_path / "busy.jpg")
    busy.save(tmp_path / "scans.jpg", progressive=True)
    Image.new("RGB", busy.size, "white").save(tmp_path / "light.jpg")
    paths = [tmp_path / name for name in ("busy.jpg", "scans.jpg", "light.jpg")]
    write_version_1(cache, paths, reduce=2)
    data, pipe = [ow.Sample(path) for path in paths], ow.Resize((24, 32))
    loader = ow.Loader(data, pipe, batch_size=1, workers=0, train=False, cache=cache)
    assert [batch.images.max() == 7 for batch in loader] == [True, False, False]
