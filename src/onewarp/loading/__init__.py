"""From a sequence of samples to batches.

`order` cuts an epoch into jobs, `builder` plans a job and has `drawing` draw it, and `workers` does
that in other processes. A job is a plain value, and its batch depends on nothing else.
"""

from .batch import Batch
from .clips import Clips
from .groups import ClipBatch, ViewsBatch
from .loader import Loader
from .mixture import Mixture
from .pool import WorkerError

__all__ = ["Batch", "ClipBatch", "Clips", "Loader", "Mixture", "ViewsBatch", "WorkerError"]
