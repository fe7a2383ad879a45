"""Hugging Face's real Trainer, on two processes."""

import importlib.util
import json

import pytest
from loaders import run_with_torchrun

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(importlib.util.find_spec, ["transformers", "accelerate", "scipy"])),
        reason="needs transformers, accelerate and scipy",
    ),
]

SCRIPT = """
    import functools, json, sys
    import torch, transformers
    from onewarp.adapters.huggingface import Trainer
    from onewarp.adapters.pytorch import Transformed, to_detr

    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    data = [s.replace(meta={"image_id": n}) for n, s in enumerate(arrays(12))]
    train, val = Transformed(data, MOSAIC), Transformed(data[:5], ow.Letterbox(32))

    class WithOurLoader(transformers.Trainer):
        def get_train_dataloader(self):
            return ow.Loader(data, MOSAIC, batch_size=2, seed=42, workers=1, collate=to_detr)

    def fit(kind, name, resume=None, **options):
        torch.manual_seed(0)
        backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
        sides = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 6}
        config = transformers.DetrConfig(backbone_config=backbone, num_labels=12, **sides)
        model, seen = transformers.DetrForObjectDetection(config), []

        def note(model, arguments, keywords):
            if model.training:
                seen.append(keywords["pixel_values"].double().sum().item())

        model.register_forward_pre_hook(note, with_kwargs=True)
        arguments = transformers.TrainingArguments(
            folder / name, per_device_train_batch_size=2, per_device_eval_batch_size=2,
            num_train_epochs=2, save_steps=1, use_cpu=True, ddp_backend="gloo", report_to=[],
            disable_tqdm=True, ddp_find_unused_parameters=True,
        )
        trainer = kind(model, arguments, train_dataset=train, eval_dataset=val, **options)
        trainer.train(resume and str(folder / "ours" / f"checkpoint-{resume}"))
        return seen, trainer

    whole, trainer = fit(Trainer, "ours")
    stock, plain = fit(transformers.Trainer, "stock", data_collator=to_detr)
    report = {
        "whole": whole,
        "resumed": [fit(kind, "again", n)[0] for kind in (Trainer, WithOurLoader) for n in (1, 4)],
        "metrics": trainer.evaluate(),
        "stock": stock,
        "stock_loss": plain.evaluate()["eval_loss"],
    }
    (folder / f"{rank}.json").write_text(json.dumps(report))
    torch.distributed.destroy_process_group()
"""


def test_two_processes_resume_in_mid_epoch_and_evaluate_an_odd_set(tmp_path):
    run_with_torchrun(tmp_path, SCRIPT, tmp_path)
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)]
    for report in reports:
        assert report["resumed"] == [report["whole"][1:], report["whole"][4:]] * 2
        assert report["stock_loss"] > 0 and report["metrics"]["eval_loss"] > 0
        assert 0 <= report["metrics"]["eval_AP"] == reports[0]["metrics"]["eval_AP"]
    for name in "whole", "stock":
        assert len({*reports[0][name], *reports[1][name]}) == 12
