import json

import pytest
from loaders import MOSAIC, arrays, bits, run_with_torchrun
from scenery import noise

import onewarp as ow

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("onewarp.adapters.pytorch")

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (2, True)])
def test_a_plain_dataloader_draws_afresh_in_every_worker_and_epoch(workers, persistent):
    torch.manual_seed(0)
    data = adapter.Transformed(arrays(1) * 8, MOSAIC)
    loader = torch.utils.data.DataLoader(
        data, 2, num_workers=workers, persistent_workers=persistent, collate_fn=adapter.collate
    )
    batches = [*loader, *loader]
    assert len({image.numpy().tobytes() for b in batches for image in b.images}) == 16
    assert batches[1].indices.tolist() == [2, 3] and max(max(b.counts) for b in batches) > 1
    data.set_epoch(1)
    assert all(count <= 1 for b in loader for count in b.counts)


def test_a_transform_follows_pytorchs_seed():
    transform, results = adapter.Transform(ow.Affine(rotate=(-90, 90))), []
    for _ in range(2):
        torch.manual_seed(3)
        results.append([transform(arrays(1)[0]).image.tobytes() for _ in range(2)])
    assert results[0] == results[1] and results[0][0] != results[0][1]


def test_a_plain_dataloader_leaves_out_crowds_unless_asked():
    data = [ow.Sample(noise(8, 8), boxes=[[1, 1, 4, 4]] * 2, crowd=[False, True])]
    assert adapter.collate(data).counts.tolist() == [1]
    assert adapter.collate(data, crowd=True).counts.tolist() == [2]
    for crowd in False, True:
        dataset = adapter.Transformed(data, ow.HorizontalFlip(), crowd=crowd)
        assert adapter.collate([dataset[-1]]).counts.tolist() == [1 + crowd]


def test_distributed_data_parallel_under_torchrun(tmp_path):
    script = """
        import json, sys, torch
        torch.distributed.init_process_group("gloo")
        del os.environ["RANK"]  # so that the loader has to ask torch.distributed
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 3))
        optimizer = torch.optim.SGD(model.parameters(), 1e-6)
        loader, seen = ow.Loader(arrays(9), MOSAIC, batch_size=2, workers=1), []
        for batch in [*loader, *loader]:
            optimizer.zero_grad()
            model(batch.to("cpu").images.float()).square().mean().backward()
            optimizer.step()
            seen += bits([batch])
        report = [str(seen), model.module.weight.tolist(), loader.state_dict()]
        Path(sys.argv[1], f"{loader.rank}.json").write_text(json.dumps(report))
        torch.distributed.destroy_process_group()
    """
    run_with_torchrun(tmp_path, script, tmp_path)
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)]
    assert reports[0][1:] == reports[1][1:]
    for rank, report in enumerate(reports):
        alone = ow.Loader(arrays(9), MOSAIC, batch_size=2, workers=0, rank=rank, world_size=2)
        assert report[0] == str(bits([*alone, *alone]))
