"""A contract for import-linter: from outside a package, import only what its `__all__` names.

`__all__` may name a module or a subpackage, which can then be imported without being loaded by the
package's `__init__.py`. Every package directly under the root has an `__all__`, unless the contract
lists it as `exempt`. A deeper package is checked only if it has one. No module imports
another's private names.
"""

import ast
from functools import cache
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output

ROOT = Path(__file__).parents[1]


@cache
def exports(package):
    """The names in a package's `__all__`, or None if it has none."""
    text = ROOT.joinpath(*package, "__init__.py").read_text(encoding="utf-8")
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "__all__":
            return ast.literal_eval(statement.value)
    return None


def closed_package(importer, imported, exempt):
    """The package that keeps one module from importing another, or None."""
    importer, imported = tuple(importer.split(".")), tuple(imported.split("."))
    for depth in range(2, len(imported)):
        package = imported[:depth]
        if importer[:depth] == package or ".".join(package) in exempt:
            continue
        if depth > 2 and exports(package) is None:
            continue
        if imported[depth] not in (exports(package) or ()):
            return ".".join(package)
    return None


def private_imports():
    for path in sorted(ROOT.glob("explorer/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("explorer"):
                for name in (alias.name for alias in node.names):
                    if name.startswith("_") and not name.endswith("__"):
                        yield f"{path.relative_to(ROOT)} imports the private name {name}"


class Doors(Contract):
    exempt = fields.SetField(subfield=fields.StringField(), required=False)

    def check(self, graph, verbose):
        faults = [
            f"{importer} imports {imported}, which {package} does not export"
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if (package := closed_package(importer, imported, self.exempt or ()))
        ]
        faults += private_imports()
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault, bold=False)
