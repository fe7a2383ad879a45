"""Reading and writing datasets: one module a format, over one compact table."""

from .dataset import Dataset as Dataset
from .opening import FORMATS as FORMATS
from .opening import dataset_format as dataset_format
from .opening import dataset_splits as dataset_splits
from .opening import read_dataset as read_dataset
from .problems import Problem as Problem
