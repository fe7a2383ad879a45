"""Reading and writing datasets: one module a format, over one compact table."""

from .builder import Builder as Builder
from .dataset import Dataset as Dataset
from .evaluation import evaluate as evaluate
from .huggingface import from_huggingface as from_huggingface
from .opening import dataset_format as dataset_format
from .opening import dataset_splits as dataset_splits
from .opening import locate as locate
from .opening import read_dataset as read_dataset
from .parsing import register_format as register_format
from .problems import Problem as Problem
from .registry import FORMATS as FORMATS
from .rows import from_rows as from_rows
from .writers import WRITERS as WRITERS
from .writers import write_dataset as write_dataset
from .writers.coco import coco_results as coco_results
from .writers.pictures import image_file as image_file
