"""The public API: its names, docstrings and types."""

import ast
import doctest
import inspect
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import eigenlens
from eigenlens import PCA, Analysis, analyze

SOURCE_DIRECTORY, DOCS_DIRECTORY = Path(eigenlens.__file__).parent, Path(__file__).parents[1] / "docs"


@pytest.mark.slow
@pytest.mark.parametrize("module", ["api", "estimator", "saved", "plots.gallery", "utils.errors"])
def test_docstring_examples_run(module, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    public = {name: getattr(eigenlens, name) for name in eigenlens.__all__}
    failed, attempted = doctest.testmod(import_module(f"eigenlens.{module}"), extraglobs=public)
    assert (failed, attempted > 0) == (0, True)


def test_every_public_function_and_class_has_an_example():
    public = [getattr(eigenlens, name) for name in eigenlens.__all__ if name[0] != "_"]
    public += [member for name, member in inspect.getmembers(Analysis, inspect.isfunction) if name[0] != "_"]
    assert [member.__name__ for member in public if ">>>" not in member.__doc__] == []


def test_analysis_members_are_documented(examples):
    manual = (DOCS_DIRECTORY / "library.md").read_text("utf-8")
    names = [name for name in dir(analyze(examples / "credit.csv")) if name[0] != "_"]
    assert [name for name in names if not re.search(rf"`{name}[`(.]", manual)] == []


def test_estimator_attributes_are_documented():
    pca = PCA().fit([[1, 2], [3, 1], [4, 4]])
    assert [name for name in dir(pca) if re.fullmatch("[a-z].*_", name) and name not in PCA.__doc__] == [
        "model_"
    ]


@pytest.mark.slow
def test_mypy_rejects_invalid_calls(tmp_path):
    pytest.importorskip("mypy")
    lines = [
        "import eigenlens",
        'eigenlens.analyze("a.csv", missing="dorp")  # wrong',
        "eigenlens.typo  # wrong",
        'eigenlens.analyze("a.csv", colums="a")  # wrong',
        'eigenlens.analyze("a.csv").weights("nonsense")  # wrong',
        'eigenlens.analyze("a.csv", 2, missing="drop").report("r.html", rotation="varimax")',
        'eigenlens.load("m.npz").project([[1, 2]])',
    ]
    (tmp_path / "program.py").write_text("\n".join(lines))
    # Only our own package is followed, which keeps this to a few seconds.
    settings = "[mypy]\nignore_missing_imports = True\nno_site_packages = True\n"
    (tmp_path / "mypy.ini").write_text(settings)
    shutil.copytree(SOURCE_DIRECTORY, tmp_path / "eigenlens", ignore=shutil.ignore_patterns("__pycache__"))
    output = subprocess.run(
        [sys.executable, "-m", "mypy", "program.py"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    rejected_lines = {int(line) for line in re.findall(r"^program.py:(\d+): error", output, re.MULTILINE)}
    assert rejected_lines == {number for number, line in enumerate(lines, 1) if line.endswith("wrong")}


def test_presentation_layers_access_only_fit_metadata():
    for package in ("plots", "report", "commands", "cli", "app"):
        for path in (SOURCE_DIRECTORY / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Attribute) and ast.unparse(node.value).endswith(
                    ("fitted", "fit_result")
                ):
                    assert node.attr == "metadata", f"{path.name}:{node.lineno}"


def test_help_loads_no_heavy_library():
    code = "import sys, eigenlens.cli.app; print({'numpy', 'pandas', 'polars'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
    )


def test_modules_have_no_import_cycle():
    graph = pytest.importorskip("grimp").build_graph("eigenlens", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
