"""IR to IR, one pass a file. `pipeline` lists them in order."""

from explorer.passes.pipeline import PIPELINE, Pass, Stage, run_pipeline
from explorer.passes.target import Binding, Target

__all__ = ["PIPELINE", "Binding", "Pass", "Stage", "Target", "run_pipeline"]
