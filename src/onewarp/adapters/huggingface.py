"""Hugging Face's `Trainer` on onewarp's loader, with COCO's metrics."""

import functools
from collections.abc import Sequence
from typing import Any, cast

import torch
import transformers
from transformers.trainer_utils import EvalLoopOutput

from ..datasets.evaluation import evaluate
from ..loading import Loader
from ..loading.collating import preparation_of
from ..sample import Sample
from .batches import gathered
from .detr import from_detr, to_detr
from .pytorch import Transformed


class Trainer(transformers.Trainer):
    """Theirs, for datasets that are `Transformed`. The `train_dataset` may also be a `Loader`.

    A resumed run gets exactly the batches that it would have had. Evaluation serves each image
    once, however many processes there are, and reports `eval_AP` and the rest beside `eval_loss`.
    `data_collator` is by default `to_detr` for the model; give it options by `functools.partial`.
    """

    def get_train_dataloader(self) -> Any:
        data = self.train_dataset
        if isinstance(data, Loader):
            if data.collate is None:
                raise ValueError(
                    "the loader needs a collate, such as partial(to_detr, model=model)"
                )
            return data
        if not isinstance(data, Transformed):
            return super().get_train_dataloader()
        return self._loader(
            data,
            batch_size=self._train_batch_size,
            seed=self.args.seed if self.args.data_seed is None else self.args.data_seed,
            last="drop" if self.args.dataloader_drop_last else "keep",
            collate=self._adapter(),
        )

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        if isinstance(data, str) and isinstance(self.eval_dataset, dict):
            data = self.eval_dataset[data]
        if not isinstance(data, Transformed):
            return super().get_eval_dataloader(eval_dataset)
        # Padded, since a loss or a sharded model may wait for the other ranks at each step.
        return self._loader(data, batch_size=self.args.eval_batch_size, train=False, last="pad")

    def evaluation_loop(
        self,
        dataloader: Any,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> EvalLoopOutput:
        if not isinstance(dataloader, Loader):
            return super().evaluation_loop(
                dataloader, description, prediction_loss_only, ignore_keys, metric_key_prefix
            )
        if self.compute_metrics:
            raise ValueError("this Trainer computes COCO's metrics itself; drop compute_metrics=")
        model = self._wrap_model(self.model, training=False).eval()  # type: ignore[arg-type]
        adapter, data = self._adapter(), cast(Sequence[Sample], dataloader.data)
        self.callback_handler.eval_dataloader = dataloader
        found, losses = [], []
        with dataloader, torch.no_grad(), self.accelerator.autocast():
            for batch in dataloader:
                outputs = model(**self._prepare_inputs(adapter(batch)))
                class_ids = adapter.keywords.get("class_ids")
                found += from_detr(outputs, batch, adapter.keywords["model"], class_ids=class_ids)
                losses += [outputs.loss.item()] * (len(batch) - batch.pad)
                self.control = self.callback_handler.on_prediction_step(
                    self.args, self.state, self.control
                )
        losses = gathered(losses)
        metrics = {"loss": sum(losses) / len(losses), **evaluate(gathered(found), data)}
        named = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return EvalLoopOutput(None, None, named, len(losses))  # type: ignore[arg-type]

    def _loader(self, data: Transformed, **options: Any) -> Loader[Any]:
        workers = self.args.dataloader_num_workers
        return Loader(data.data, data.pipe, crowd=data.crowd, workers=workers, **options)

    def _adapter(self) -> functools.partial[dict[str, Any]]:
        collator, config = self.data_collator, self.accelerator.unwrap_model(self.model).config
        if collator is transformers.default_data_collator:
            collator = to_detr
        if not preparation_of(collator):
            raise ValueError(
                f"data_collator is to_detr or a functools.partial of it; got {collator!r:.80}. "
                "Any other works with transformers' own Trainer"
            )
        return functools.partial(collator, **{"model": config, **getattr(collator, "keywords", {})})
