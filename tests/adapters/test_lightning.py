"""Lightning's own launcher, with loaders that are made before its process group."""

import importlib.util
import json

import pytest
from loaders import MOSAIC, arrays, bits, run_on_loopback

import onewarp as ow

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("lightning"), reason="needs Lightning"),
]

SCRIPT = """
    import json, sys
    import lightning, torch
    from lightning.pytorch.callbacks import ModelCheckpoint

    folder = Path(sys.argv[1])

    def loader(count=12, **options):
        return ow.Loader(arrays(count), MOSAIC, batch_size=2, workers=0, **options)

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.conv, self.trained, self.validated = torch.nn.Conv2d(3, 1, 3), [], []

        def transfer_batch_to_device(self, batch, device, dataloader_idx):
            if self.training:
                self.trained.append(str(bits([batch])))
            return super().transfer_batch_to_device(batch, device, dataloader_idx)

        def training_step(self, batch):
            return self.conv(batch.images.float()).square().mean()

        def validation_step(self, batch):
            self.validated += batch.indices.tolist()

        def train_dataloader(self):
            return loader()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-7)

    def fit(*loaders, resume=None, **options):
        model = Model()
        trainer = lightning.Trainer(
            accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, logger=False,
            enable_progress_bar=False, default_root_dir=folder, **options,
        )
        trainer.fit(model, *loaders, ckpt_path=resume)
        return model

    saving = ModelCheckpoint(folder, "{step}", every_n_train_steps=1, save_top_k=-1)
    whole = fit(loader(), loader(5, train=False), callbacks=[saving], num_sanity_val_steps=0)
    report = {
        "whole": whole.trained,
        "validated": whole.validated,
        "rebuilt": fit(reload_dataloaders_every_n_epochs=1).trained,
        "resumed": {n: fit(loader(), resume=folder / f"step={n}.ckpt").trained for n in (2, 3, 4)},
    }
    (folder / f"{whole.global_rank}.json").write_text(json.dumps(report))
    torch.distributed.barrier()
"""


def test_two_processes_share_the_data_out_and_resume_exactly(tmp_path):
    run_on_loopback(tmp_path, SCRIPT, tmp_path)
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)]
    for rank, report in enumerate(reports):
        alone = ow.Loader(arrays(12), MOSAIC, batch_size=2, workers=0, rank=rank, world_size=2)
        expected = [str(bits([batch])) for batch in [*alone, *alone]]
        assert report["whole"] == report["rebuilt"] == expected
        assert report["resumed"] == {str(step): expected[step:] for step in (2, 3, 4)}
    assert sorted(reports[0]["validated"] + reports[1]["validated"]) == sorted([*range(5)] * 2)
