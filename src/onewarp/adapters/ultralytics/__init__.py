"""Ultralytics' own training and validation, on onewarp's batches:

    YOLO("yolo11n.pt").train(trainer=Trainer, data="data.yaml")

This imports the Ultralytics that you installed. It is no dependency of onewarp.
"""

from .trainer import Trainer

__all__ = ["Trainer"]
