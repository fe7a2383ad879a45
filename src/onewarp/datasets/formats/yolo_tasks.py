"""Ultralytics' tasks, which its reader, writer, dialect and adapter all take."""

from typing import Literal, get_args

Task = Literal["detect", "segment", "pose", "obb"]


def check_task(task: Task | None) -> None:
    if task not in (None, *get_args(Task)):
        raise ValueError(f"task is one of {get_args(Task)}; got {task!r}")
