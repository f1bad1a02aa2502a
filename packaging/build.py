"""Build the Windows installer on Debian or Ubuntu, into dist/. See docs/contributing.md."""

import argparse
import re
import shutil
from importlib.metadata import distributions
from pathlib import Path, PureWindowsPath

from PIL import Image, ImageDraw
from runtime import (
    BUILD_DIRECTORY,
    PYTHON_VERSION,
    ROOT,
    compile_bytecode,
    list_conda_packages,
    make_runtime,
    recreate_directory,
    require_programs,
    run_command,
)

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
MINGW = "x86_64-w64-mingw32-"
PYTHON_DLL = "python" + PYTHON_VERSION.replace(".", "")
LICENSE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# Parts of this end up in the launcher and the uninstaller.
BUILD_TOOLS = {"NSIS": "nsis-common"}
# Wine has the Visual C++ libraries built in and Windows has not, so no trial under Wine would miss them.
VISUAL_CPP = re.compile(r"DLL Name: ((?:concrt|msvcp|vcomp|vcruntime)\d\S*)", re.IGNORECASE)
BATCH_FILES = {
    "eigenlens.cmd": [
        "setlocal",
        r'set "MPLCONFIGDIR=%LOCALAPPDATA%\eigenlens\matplotlib"',
        r'"%~dp0..\python.exe" -I -B -m eigenlens %*',
    ],
    "add-to-path.cmd": ['set "PATH=%~dp0;%PATH%"'],  # of one window, which the Start menu opens
}


def add_runtime(bundle: Path, temporary_directory: Path) -> Path:
    run_command("uv", "build", "-q", "--wheel", "--out-dir", temporary_directory, ROOT)
    runtime = bundle / "runtime"
    site = make_runtime(runtime, f"{next(temporary_directory.glob('*.whl'))}[desktop]")
    # With this file, Python ignores every other Python on the computer, and its settings.
    (runtime / f"{PYTHON_DLL}._pth").write_text("DLLs\nLib\nLib\\site-packages\n")
    (runtime / "bin").mkdir()
    for name, lines in BATCH_FILES.items():
        (runtime / "bin" / name).write_text("".join(f"@{line}\r\n" for line in lines))
    compile_bytecode(runtime)
    return site


def check_libraries(bundle: Path) -> None:
    binaries = [path for path in bundle.rglob("*") if path.suffix in (".dll", ".exe", ".pyd")]
    required_libraries = {
        name.lower()
        for path in binaries
        for name in VISUAL_CPP.findall(run_command(MINGW + "objdump", "-p", path))
    }
    if missing := required_libraries - {path.name.lower() for path in binaries}:
        raise SystemExit(f"The bundle lacks {', '.join(sorted(missing))}.")


def add_licenses(output_directory: Path, site: Path) -> None:
    sources = {name: Path("/usr/share/doc", package) for name, package in BUILD_TOOLS.items()}
    files = {name: [source / "copyright"] for name, source in sources.items()}
    for record in list_conda_packages():
        if record["license"] != "blessing":  # SQLite is in the public domain, and has no such file
            name = f"{record['name']}-{record['version']}"
            sources[name] = Path(record["extracted_package_dir"], "info", "licenses")
            files[name] = list(sources[name].rglob("*"))
    for package in distributions(path=[str(site)]):
        name = f"{package.name}-{package.version}"
        sources[name] = site
        files[name] = [
            site / file for file in package.files if LICENSE_FILE.search(str(file)) and file.suffix != ".py"
        ]
    for name, paths in files.items():
        if not (existing_paths := [path for path in paths if path.is_file()]):
            raise SystemExit(f"No licence was found for {name}.")
        (output_directory / name).mkdir(parents=True)
        for path in existing_paths:
            parts = path.relative_to(sources[name]).parts
            flat_name = "-".join(
                part for part in parts if part != "licenses" and not part.endswith(".dist-info")
            )
            shutil.copyfile(path, output_directory / name / flat_name)


def draw_icon(path: Path) -> None:
    """Write the app's logo, 32 x 32 units, as an icon file."""
    pixels_per_unit = 32

    def to_pixels(*coordinates: float) -> list[float]:
        return [coordinate * pixels_per_unit for coordinate in coordinates]

    icon, logo = (Image.new("RGBA", to_pixels(32, 32), (255, 255, 255, 0)) for _ in range(2))
    ImageDraw.Draw(icon).rounded_rectangle(to_pixels(0, 0, 32, 32), 7 * pixels_per_unit, fill="#0072b2")
    drawing = ImageDraw.Draw(logo)
    drawing.ellipse(to_pixels(3, 9, 29, 23), outline="white", width=2 * pixels_per_unit)
    drawing.rectangle(to_pixels(15, 11, 17, 17), fill="white")
    drawing.rectangle(to_pixels(15, 15, 27, 17), fill="white")
    icon.alpha_composite(logo.rotate(35, Image.Resampling.BICUBIC))
    icon.save(path, sizes=[(side, side) for side in (16, 24, 32, 48, 64, 256)])


def compile_script(name: str, **defines: object) -> None:
    arguments = [f"-D{key}={value}" for key, value in defines.items()]
    print(
        run_command(
            "makensis", "-V2", "-INPUTCHARSET", "UTF8", *arguments, SCRIPT_DIRECTORY / name, LC_ALL="C.UTF-8"
        ),
        end="",
    )


def build_removal_script(bundle: Path) -> str:
    """Return NSIS commands that delete each file by name, and each directory only if it is then empty."""
    lines = []
    for path in sorted(bundle.rglob("*"), reverse=True):
        name = str(PureWindowsPath(path.relative_to(bundle))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"\n')
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="compress less, for a trial")
    quick = parser.parse_args().quick
    require_programs("micromamba", "uv", "makensis", MINGW + "objdump")

    bundle, temporary_directory = (
        recreate_directory(BUILD_DIRECTORY / "bundle"),
        recreate_directory(BUILD_DIRECTORY / "scratch"),
    )
    site = add_runtime(bundle, temporary_directory)
    version = next(iter(distributions(name="eigenlens", path=[str(site)]))).version
    draw_icon(temporary_directory / "icon.ico")
    compile_script("launcher.nsi", BUNDLE=bundle, SCRATCH=temporary_directory)
    add_licenses(bundle / "licenses", site)
    check_libraries(bundle)

    files = [path for path in bundle.rglob("*") if path.is_file()]
    size = sum(path.stat().st_size for path in files)
    installer = ROOT / "dist" / f"eigenlens-{version}-setup.exe"
    installer.parent.mkdir(exist_ok=True)
    (temporary_directory / "remove.nsh").write_text(build_removal_script(bundle), "utf-8")
    defines = {
        "VERSION": version,
        "BUNDLE": bundle,
        "SCRATCH": temporary_directory,
        "INSTALLER": installer,
        "KILOBYTES": size // 1024,
        "PYTHON_DLL": PYTHON_DLL,
        "LONGEST_PATH": max(len(str(path.relative_to(bundle))) for path in files),
        "COMPRESSOR": "zlib" if quick else "/SOLID lzma",
    }
    compile_script("installer.nsi", **defines)
    print(f"{installer}: {installer.stat().st_size / 1e6:.0f} MB")
    print(f"Installed: {size / 1e6:.0f} MB in {len(files):,} files")


if __name__ == "__main__":
    main()
