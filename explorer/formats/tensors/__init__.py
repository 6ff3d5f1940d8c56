"""LLVM's tensor specs, the files that list them, and the training logs that they describe."""

from explorer.formats.tensors.spec_files import read_specs
from explorer.formats.tensors.tensor_specs import TensorSpec
from explorer.formats.tensors.training_logs import TrainingLog, read_training_log

__all__ = ["TensorSpec", "TrainingLog", "read_specs", "read_training_log"]
