"""The engine imports nothing that reads tables, and stays valid on Python 3.12, which GPU hosts run."""

import ast
import subprocess
import sys
from pathlib import Path

import eigenlens

SOURCE_DIRECTORY = Path(eigenlens.__file__).parents[1]
FIT_SCRIPT = """
import sys
from eigenlens import PCA
PCA(1).fit_transform([[1, 2], [3, 5], [4, 4]])
print(*sys.modules)
"""


def find_source_file(module_name):
    base = SOURCE_DIRECTORY.joinpath(*module_name.split("."))
    return next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)


def iter_imported_names(node):
    """Yield the names that `node` may import at run time, including imports inside functions."""
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        children = node.orelse
    for child in children:
        yield from iter_imported_names(child)


def find_engine_modules():
    """Return the source file of every eigenlens module that the estimator can import, by name."""
    modules, pending = {}, ["eigenlens.estimator", "eigenlens.matrices.compiled"]  # imported by a string
    while pending:
        name = pending.pop()
        if name.startswith("eigenlens") and name not in modules:
            pending.append(name.rpartition(".")[0])
            if path := find_source_file(name):
                modules[name] = path
                pending += iter_imported_names(ast.parse(path.read_bytes()))
    return modules


def test_fit_imports_no_reader_or_heavy_library():
    loaded = set(subprocess.check_output([sys.executable, "-c", FIT_SCRIPT], text=True).split())
    assert not loaded & {"eigenlens.io", "pandas", "polars", "sklearn", "scipy", "matplotlib"}
    assert {name for name in loaded if name.startswith("eigenlens") and find_source_file(name)} <= set(
        find_engine_modules()
    )


def test_engine_has_no_lazy_import_of_readers():
    assert "eigenlens.io" not in find_engine_modules()


def test_engine_modules_parse_as_python_3_12():
    modules = find_engine_modules()
    assert "eigenlens.matrices.sparse" in modules  # imported inside a function
    for path in modules.values():
        ast.parse(path.read_bytes(), path, feature_version=(3, 12))
