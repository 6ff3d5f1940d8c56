"""Runs kernels on the reference interpreter, beside the real fields but never touching them."""

from collections import defaultdict

import numpy as np

from explorer.errors import RunError
from explorer.ir.interpreter import Interpreter
from explorer.ir.logical import LogicalTree
from explorer.kernels.translated import bind


class _Persistent(Interpreter):
    """Runs every iteration of a parallel loop, to find each error that could come first."""

    def run_parallel(self, op, indices):
        errors = []
        for index in indices:
            stream = self.stream
            try:
                super().run_parallel(op, [index])
            except RunError as error:
                errors += getattr(error, "alternatives", [error])
            if index is not indices[-1]:
                self.stream = stream
        if errors:
            errors[0].alternatives = errors
            raise errors[0]
        return super().run_parallel(op, []) if not indices else ()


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
        bindings = [
            [(self.trees[target.layouts[each.tree]], target.site(each)) for each in row]
            for row in target.bindings
        ]
        given = list(zip(kernel.parameters, args, strict=True))
        arrays = [np.asarray(value) for parameter, value in given if parameter.kind == "array"]
        warn = self.warnings.append if target.when_wild == "warn" else None
        interpreter = self.interpreter = kind(
            program, bindings, arrays, self.random_state, listener, warn
        )
        try:
            return interpreter.run(*(value for p, value in given if p.kind == "value"))
        finally:
            self.random_state = interpreter.random_state

    def to_numpy(self, field):
        parts = [
            [tree.read(site, index) for index in np.ndindex(field.shape)]
            for tree, site in self._tree(field)
        ]
        return np.array(parts, field.dtype.numpy).T.reshape(field.shape + field.element_shape)

    def active_indices(self, field):
        tree, site = self._tree(field)[0]
        return sorted(tuple(np.add(cell, site.origin).tolist()) for cell in tree.active_cells(site))
