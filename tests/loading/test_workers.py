import itertools
import json
import pickle
import sys

import pytest
from loaders import MOSAIC, arrays, bits, files, run

import onewarp as ow

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def epochs(data, pipe, count=2, **options):
    with ow.Loader(data, pipe, **options) as loader:
        return [bits(loader) for _ in range(count)]


@pytest.mark.parametrize("pipe", [ow.Affine(rotate=(-90, 90)), MOSAIC])
def test_one_image_eight_times_gives_sixteen_results_at_any_worker_count(pipe):
    runs = [epochs(arrays(1) * 8, pipe, batch_size=1, workers=n) for n in (0, 1, 4)]
    assert runs[0] == runs[1] == runs[2]
    assert len({batch[2] for epoch in runs[0] for batch in epoch}) == 16


@pytest.mark.parametrize("partners", ["group", "dataset"])
def test_several_groups_and_a_closing_mosaic_give_the_same_bits(partners):
    data = arrays(20) * 15
    runs = [epochs(data, MOSAIC, batch_size=24, workers=n, partners=partners) for n in (0, 3)]
    assert runs[0] == runs[1]


def test_eight_workers_decode_a_mosaic_image_once_an_epoch(tmp_path):
    data = files(tmp_path, 384, (24, 32))
    with ow.Loader(data, ow.Mosaic(32), batch_size=16, workers=8) as loader:
        for epoch in 1, 2:
            labels = [{int(n) for own in batch.labels for n in own} for batch in loader]
            assert loader.decoded == epoch * len(data)
    assert len(labels[0]) > 32


def test_a_loop_left_early_does_not_disturb_the_next():
    wanted = epochs(arrays(40), MOSAIC, 3, batch_size=2, workers=0)
    with ow.Loader(arrays(40), MOSAIC, batch_size=2, workers=2) as loader:
        left = iter(loader)
        assert bits(itertools.islice(left, 2)) == wanted[0][:2]
        current = iter(loader)
        got = bits([next(current)])
        left.close()
        assert got + bits(current) == wanted[1]
        assert bits(pickle.loads(pickle.dumps(loader))) == wanted[2]
    assert bits(loader) == wanted[2]


def test_a_new_process_resumes_with_other_workers(tmp_path):
    wanted, states = epochs(arrays(20), MOSAIC, batch_size=2, workers=0), []
    for stop in 3, 10:
        with ow.Loader(arrays(20), MOSAIC, batch_size=2, workers=3) as loader:
            list(itertools.islice(loader, stop))
            states.append(loader.state_dict())
    script = """
        import json, sys
        loader = ow.Loader(arrays(20), MOSAIC, batch_size=2, workers=2)
        for state in json.loads(sys.argv[1]):
            loader.load_state_dict(state)
            print([bits(loader) for _ in range(loader.epoch, 2)])
    """
    lines = run(tmp_path, script, json.dumps(states)).splitlines()
    assert lines == [str([wanted[0][3:], wanted[1]]), str([wanted[1]])]


def test_spawned_workers_need_no_main_guard_and_take_what_the_script_defines(tmp_path):
    script = """
        import multiprocessing
        from dataclasses import dataclass
        multiprocessing.set_start_method("spawn")
        print("ran")

        class Own(Exception): ...

        @dataclass(frozen=True)
        class Invert(ow.Operator):
            def apply(self, sample, rng):
                if rng.epoch:
                    raise Own
                return sample.filter(lambda image: 255 - image)

        loaders = [
            ow.Loader(arrays(9, [(160, 160)]), [Invert(), MOSAIC], batch_size=2, workers=n)
            for n in (0, 2)
        ]
        assert bits(loaders[0]) == bits(loaders[1])
        try:
            list(loaders[1])
        except Own:
            print("caught")
    """
    assert run(tmp_path, script).split() == ["ran", "caught"]


@linux
def test_large_batches_do_not_use_dev_shm_and_kept_ones_hold_few_files(tmp_path):
    script = """
        import multiprocessing, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        data = arrays(1) * 96
        loader = ow.Loader(data, ow.recipes.letterbox(640), batch_size=16, workers=4)
        assert sum(batch.images.nbytes for batch in loader) == 96 * 3 * 640 * 640 * 4
        for child in multiprocessing.active_children():
            assert "/dev/shm" not in Path(f"/proc/{child.pid}/maps").read_text()
        loader.close()
        print(len(list(ow.Loader(data * 5, batch_size=1, workers=2))))
    """
    assert run(tmp_path, script).split() == ["480"]


@linux
def test_workers_do_not_each_copy_the_annotations(tmp_path):
    """Short epochs that touch records all over the table; benchmarks/soak.py runs whole ones."""
    files(tmp_path, 1, (16, 16))
    image = '{"id":%d,"file_name":"000.jpg","height":16,"width":16}'
    box = '{"id":%d,"image_id":%d,"category_id":1,"bbox":[1,1,9,9]}'
    images = ",".join(image % n for n in range(200_000))
    boxes = ",".join(box % (n, n % 200_000) for n in range(1_500_000))
    (tmp_path / "instances.json").write_text(
        f'{{"images":[{images}],"annotations":[{boxes}],"categories":[{{"id":1,"name":"a"}}]}}'
    )
    script = r"""
        import itertools, multiprocessing, re, sys

        def largest():
            children = multiprocessing.active_children()
            texts = [Path(f"/proc/{child.pid}/smaps_rollup").read_text() for child in children]
            return max(int(re.search(r"Private_Dirty: +(\d+)", text)[1]) for text in texts) / 1024

        def megabytes(data, epochs, workers):
            with ow.Loader(data, batch_size=50, workers=workers) as loader:
                for batches in epochs:
                    assert sum(map(len, itertools.islice(loader, batches))) == 50 * batches
                    yield largest()

        data = ow.read_dataset(Path(sys.argv[1], "instances.json"), images=sys.argv[1])
        early, _, late = megabytes(data, [8, 60, 60], 4)
        multiprocessing.set_start_method("spawn", force=True)
        (small,), (large,) = megabytes([data[0]] * 200, [4], 2), megabytes(data, [4], 2)
        print(late - early, large - small)
    """
    growth, spawned = map(float, run(tmp_path, script, tmp_path).split())
    assert growth < 50 and spawned < 20
