"""Run the tests on a Windows Python under Wine, which is not Windows itself. CI does not run this.

Arguments go to pytest. See docs/contributing.md.
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "packaging"))

from runtime import (
    BUILD_DIRECTORY,
    ROOT,
    compile_bytecode,
    make_runtime,
    recreate_directory,
    require_programs,
)
from wine import create_wine_prefix, to_windows_path

RUNTIME_DIRECTORY = BUILD_DIRECTORY / "tests" / "runtime"


def prepare_runtime() -> None:
    """Build a runtime trimmed as the installer's is, unless one exists for the same build inputs."""
    project, stamp_file = ROOT / "pyproject.toml", RUNTIME_DIRECTORY / "recipe.txt"
    build_inputs = b"".join(
        path.read_bytes() for path in (project, ROOT / "packaging/runtime.py", Path(__file__))
    )
    if not stamp_file.exists() or stamp_file.read_bytes() != build_inputs:
        # Numba is not in the installer, and would hold NumPy back from the version that is.
        excludes_file = recreate_directory(RUNTIME_DIRECTORY.parent) / "left-out.txt"
        excludes_file.write_text("numba\n")
        site = make_runtime(RUNTIME_DIRECTORY, "-r", project, "--extra", "test", "--excludes", excludes_file)
        # Wine 8 lacks this function. Without it, shutil copies files by itself.
        (site / "wine.pth").write_text("import _winapi; del _winapi.CopyFile2\n")
        compile_bytecode(RUNTIME_DIRECTORY)
        stamp_file.write_bytes(build_inputs)


def main() -> int:
    require_programs("micromamba", "uv")
    prepare_runtime()
    environment = {"PYTHONPATH": to_windows_path(ROOT / "src"), "PYTHONUNBUFFERED": "1"}
    if reference := os.environ.get("EIGENLENS_REFERENCE"):
        environment["EIGENLENS_REFERENCE"] = to_windows_path(Path(reference))
    with create_wine_prefix(BUILD_DIRECTORY / "tests" / "wine", "en_US") as wine:
        tests = wine.start(
            RUNTIME_DIRECTORY / "python.exe", "-m", "pytest", *sys.argv[1:], cwd=ROOT, **environment
        )
        for line in tests.stdout:
            print(line, end="", flush=True)
        return tests.wait()


if __name__ == "__main__":
    sys.exit(main())
