"""Assemble a Windows Python with eigenlens's dependencies on Linux, for the installer and the tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD_DIRECTORY = ROOT / "build" / "windows"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()

# Windows 10 has its own Universal C Runtime (ucrt).
EXCLUDED_CONDA_PACKAGES = {"ca-certificates", "pip", "python_abi", "tk", "tzdata", "ucrt", "vc", "vcomp14"}
CONDA_FILES = ("python*.exe", "python3*.dll", "zlib.dll", "vcruntime140*.dll", "msvcp140*.dll")

UNUSED_IN_PYTHON = [
    *(f"Lib/{name}" for name in ("ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtle*", "venv")),
    *(f"DLLs/{name}" for name in ("*_test*", "_tkinter.pyd", "xxlimited*", "*.ico")),
]
UNUSED_IN_PACKAGES = [
    *(f"**/*.{suffix}" for suffix in ("a", "c", "cc", "cpp", "h", "lib", "pxd", "pxi", "pyi", "pyx")),
    *(
        f"{name}/**/tests"
        for name in ("matplotlib", "mpl_toolkits", "h5py", "numpy", "pandas", "pyarrow", "scipy")
    ),
    *("bin", "share", ".lock", "*.whl", "*.dist-info/direct_url.json", "*.dist-info/uv_*.json"),
    "matplotlib/mpl-data/sample_data",
    # Of Plotly, only the script for the browser is used.
    *(f"plotly/{name}" for name in ("express", "figure_factory", "graph_objs", "labextension", "validators")),
    *(f"plotly/package_data/{name}" for name in ("datasets", "widgetbundle.js")),
    *(f"pyarrow/*{name}*" for name in ("azure", "flight", "gcs", "s3", "substrait")),
    *("PIL/_avif*", "PIL/_imagingtk*", "matplotlib/backends/web_backend"),
    # This build of Polars needs AVX2, which many cheap laptops lack. The `rtcompat` one takes its place.
    *("_polars_runtime_32", "polars_runtime_32-*"),
]


def run_command(*command: str | Path, **environment: str) -> str:
    """Run `command` with the extra variables in `environment`, and return its standard output."""
    process = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return process.stdout


def require_programs(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise SystemExit(f"Install {', '.join(missing)} first: see docs/contributing.md.")


def remove_matching(directory: Path, *patterns: str) -> None:
    for path in [path for pattern in patterns for path in directory.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def recreate_directory(directory: Path) -> Path:
    remove_matching(directory.parent, directory.name)
    directory.mkdir(parents=True)
    return directory


def fetch_conda_python(platform: str) -> Path:
    """Return the prefix of conda-forge's Python for `platform`, and download it on first use."""
    prefix = BUILD_DIRECTORY / f"python-{PYTHON_VERSION}-{platform}"
    if not any(prefix.glob("conda-meta/python-*.json")):
        channel = ("--override-channels", "-c", "conda-forge", "--platform", platform)
        run_command(
            "micromamba",
            "create",
            "-qy",
            "-p",
            prefix,
            *channel,
            f"python={PYTHON_VERSION}",
            CONDA_OVERRIDE_WIN="10",
        )
    return prefix


def list_conda_packages() -> list[dict]:
    """Return the conda metadata of the packages whose files the runtime includes."""
    records = [
        json.loads(path.read_bytes())
        for path in sorted(fetch_conda_python("win-64").glob("conda-meta/*.json"))
    ]
    return [record for record in records if record["name"] not in EXCLUDED_CONDA_PACKAGES]


def make_runtime(directory: Path, *requirements: str | Path) -> Path:
    """Install Python and `requirements` in `directory`, without unused files. Return its site-packages."""
    source, site = fetch_conda_python("win-64"), recreate_directory(directory) / "Lib" / "site-packages"
    for name in (Path(name) for record in list_conda_packages() for name in record["files"]):
        is_library = name.match("Library/bin/*.dll") and not (source / name.name).exists()
        is_top_level_file = len(name.parts) == 1 and any(map(name.match, CONDA_FILES))
        if (
            is_library
            or is_top_level_file
            or (name.parts[0] in ("Lib", "DLLs") and "__pycache__" not in name.parts)
        ):
            # Beside the modules that load them, libraries are found without a change to PATH.
            target = directory / (Path("DLLs", name.name) if is_library else name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, target)
    platform_arguments = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION)
    wheel_arguments = ("--only-binary", ":all:", "--link-mode", "copy")
    run_command(
        "uv",
        "pip",
        "install",
        "-q",
        "--target",
        site,
        *platform_arguments,
        *wheel_arguments,
        "polars[rtcompat]",
        *requirements,
    )
    remove_matching(directory, *UNUSED_IN_PYTHON)
    remove_matching(site, *UNUSED_IN_PACKAGES)
    return site


def compile_bytecode(directory: Path) -> None:
    """Compile bytecode with no timestamps, which installation would change, and no build paths."""
    python = fetch_conda_python("linux-64") / "bin" / "python"
    run_command(
        python,
        "-I",
        "-Wignore",
        "-m",
        "compileall",
        "-qfj0",
        "--invalidation-mode",
        "unchecked-hash",
        "-s",
        directory,
        directory,
    )
