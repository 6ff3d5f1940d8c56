"""Runs kernels on the reference interpreter, beside the real fields but never touching them."""

from collections import defaultdict

import numpy as np

from explorer.errors import RunError
from explorer.interpreter import Data, Interpreter, LogicalTree
from explorer.interpreter.frames import has_own_streams
from explorer.kernels.translated import bind


class _Persistent(Interpreter):
    """Runs every iteration of a parallel loop, to find each error that could come first."""

    def parallel_frames(self):
        return [each for each in self.frame.chain() if each.owner and has_own_streams(each.owner)]

    def run(self):
        errors, failed_loop = [], None
        while self.op:
            if errors and not any(each.owner is failed_loop for each in self.frame.chain()):
                break
            try:
                self.step()
            except RunError as error:
                errors.append(error)
                if not (frames := self.parallel_frames()):
                    break
                # Give up the rest of this iteration.
                self.frame, self.position = frames[0], len(frames[0].region.ops)
                failed_loop = frames[-1].owner
                self.settle()
        if errors:
            errors[0].alternatives = errors
            raise errors[0]
        return self.results


class Reference:
    """Logical storage for the fields that kernels use. It starts empty, as new fields do."""

    def __init__(self):
        self.trees = defaultdict(LogicalTree)
        self.random_state = 0
        self.warnings = []

    def _tree(self, thing):
        bind([thing])
        return [(self.trees[each.layout], each.site) for each in thing._placements(True)]

    def run(self, kernel, *args, listener=None, kind=_Persistent):
        """Interpret a call. Arrays among the arguments are changed in place."""
        program, target = kernel.plan(*args)
        given = list(zip(kernel.parameters, args, strict=True))
        arrays = [np.asarray(value) for parameter, value in given if parameter.kind == "array"]
        numbers = [value for parameter, value in given if parameter.kind == "value"]
        data = Data(target.layouts, arrays, self.random_state)
        data.trees = [self.trees[layout] for layout in target.layouts]
        interpreter = self.interpreter = kind(program, target, data, numbers, listener)
        try:
            return interpreter.run()
        finally:
            self.random_state = data.random_state
            self.warnings += interpreter.warnings.values()

    def to_numpy(self, field):
        parts = [
            [tree.read(site, index) for index in np.ndindex(field.shape)]
            for tree, site in self._tree(field)
        ]
        return np.array(parts, field.dtype.numpy).T.reshape(field.shape + field.element_shape)

    def active_indices(self, field):
        tree, site = self._tree(field)[0]
        return sorted(tuple(np.add(cell, site.origin).tolist()) for cell in tree.active_cells(site))
