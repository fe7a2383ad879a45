"""A very small CenterNet (Zhou et al., 2019): a heat map of centers, and a box at each cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 8


class Detector(nn.Sequential):
    def __init__(self, classes: int) -> None:
        layers: list[nn.Module] = []
        shapes = [(3, 16, 2, 1), (16, 32, 2, 1), (32, 48, 2, 1), (48, 48, 1, 1), (48, 48, 1, 2)]
        for before, after, stride, gap in [*shapes, (48, 48, 1, 3)]:
            layers.append(nn.Conv2d(before, after, 3, stride, gap, gap, bias=False))
            layers += [nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        head = nn.Conv2d(48, classes + 4, 1)
        nn.init.constant_(head.bias[:classes], -4)
        super().__init__(*layers, head)

    def maps(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Class logits N x cells x classes, boxes N x cells x 4, and the cells' centers."""
        output = self(images)
        y, x = torch.meshgrid(*map(torch.arange, output.shape[2:]), indexing="ij")
        centers = (torch.stack([x, y], -1).flatten(0, 1) + 0.5) * STRIDE
        logits, shift, log_size = output.flatten(2).mT.split([output.shape[1] - 4, 2, 2], -1)
        middle, half = centers + shift * STRIDE, log_size.exp() * STRIDE
        return logits, torch.cat([middle - half, middle + half], -1), centers

    def loss(self, images: Tensor, targets: dict[str, Tensor]) -> Tensor:
        """`targets` is what `batch.padded()` gives."""
        logits, boxes, centers = self.maps(images)
        truth, real = targets["boxes"], targets["valid"]
        middle, size = (truth[..., :2] + truth[..., 2:]) / 2, truth[..., 2:] - truth[..., :2]
        spread = (size / 8).clamp(min=STRIDE / 3)
        distance = ((centers - middle[:, :, None]) / spread[:, :, None]).square().sum(-1)
        heat = (-0.5 * (distance - distance.amin(2, keepdim=True))).exp() * real[..., None]
        classes = targets["labels"][:, None].expand(-1, len(centers), -1)
        wanted = torch.zeros_like(logits).scatter_reduce(2, classes, heat.mT, "amax")
        hit = (1 - logits.sigmoid()).square() * functional.logsigmoid(logits)
        miss = (1 - wanted) ** 4 * logits.sigmoid().square() * functional.logsigmoid(-logits)
        focal = -torch.where(wanted == 1, hit, miss).sum()
        image, row, cell = (heat > 0.3).nonzero(as_tuple=True)
        error = (boxes[image, cell] - truth[image, row]).abs() / (size[image, row].repeat(1, 2) + 2)
        share = heat[image, row, cell] / heat[image, row].sum(1)
        return (focal + 3 * (error.sum(1) * share).sum()) / real.sum().clamp(min=1)

    def predict(self, images: Tensor, most: int = 50) -> list[dict[str, Tensor]]:
        logits, boxes, _ = self.maps(images)
        heat = logits.sigmoid().mT.unflatten(2, (images.shape[2] // STRIDE, -1))
        peaks = heat * (heat == functional.max_pool2d(heat, 3, 1, 1))
        scores, places = peaks.flatten(1).topk(most)
        labels, cells = places // boxes.shape[1], places % boxes.shape[1]
        return [
            {"boxes": boxes[n, cells[n]], "labels": labels[n], "scores": scores[n]}
            for n in range(len(images))
        ]
