"""Driving datasets, which are sequences of `Scene`: `tables`, `infos` and `kitti` read them."""

from .dataset import SceneDataset as SceneDataset
