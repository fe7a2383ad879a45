import importlib.util

import pytest
from loaders import run_with_ray

pytestmark = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["ray", "pyarrow", "torch"])),
    reason="needs the ray and torch extras",
)

SCRIPT = """
    import ast, itertools, shutil, signal, sys
    import ray, ray.train.torch
    from onewarp.adapters.ray import RayLoader, batches

    folder = Path(sys.argv[1])
    ray.init(address="local", num_cpus=4, include_dashboard=False, object_store_memory=2**28)
    assert ray.util.get_node_ip_address() == "127.0.0.1"
    data = files(folder, 20) * 13

    class KilledOnce(ow.Operator):
        def apply(self, sample, rng):
            if rng.position == 70 and not (folder / "killed").exists():
                (folder / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return sample

    pipe = ow.Pipeline([KilledOnce(), MOSAIC])
    remote = RayLoader(data, pipe, batch_size=32, workers=2)
    got = bits(remote)
    assert (folder / "killed").exists()
    local = ow.Loader(data, pipe, batch_size=32, workers=0)
    assert got == bits(local)
    print("same after a kill")

    list(itertools.islice(local, 3))
    remote.load_state_dict(local.state_dict())
    local.set_epoch(1)
    assert bits(remote) == bits(local)[3:]
    print("resumed")

    broken = labeled(shutil.copy(data[0].path, folder / "gone.jpg"), 0)
    os.remove(folder / "gone.jpg")
    try:
        list(RayLoader([broken], batch_size=1))
    except ow.DataError as error:
        assert "gone.jpg" in str(error)
        print("named the file")

    def train():
        own = RayLoader(data[:9], pipe, batch_size=2)
        report = [bits(own), bits(batches(ray.train.get_dataset_shard("train")))]
        (folder / f"rank{own.rank}").write_text(repr(report))

    ray.train.torch.TorchTrainer(
        train,
        datasets={"train": RayLoader(data[:8], pipe, batch_size=2).dataset(range(2))},
        scaling_config=ray.train.ScalingConfig(num_workers=2, resources_per_worker={"CPU": 0.25}),
        run_config=ray.train.RunConfig(storage_path=str(folder / "runs")),
    ).fit()
    reports = [ast.literal_eval((folder / f"rank{rank}").read_text()) for rank in (0, 1)]
    for rank, (own, shard) in enumerate(reports):
        alone = ow.Loader(data[:9], pipe, batch_size=2, workers=0, rank=rank, world_size=2)
        assert own == bits(alone) and len(shard) == 4
    local = ow.Loader(data[:8], pipe, batch_size=2, workers=0)
    assert sorted(reports[0][1] + reports[1][1]) == sorted(bits([*local, *local]))
    print("fed Ray Train")
    ray.shutdown()
"""


def test_a_local_cluster_gives_the_same_batches_and_feeds_ray_train(tmp_path):
    output = run_with_ray(tmp_path, SCRIPT, tmp_path)
    for line in "same after a kill", "resumed", "named the file", "fed Ray Train":
        assert line in output
