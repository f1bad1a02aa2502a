"""A temporary Wine prefix that can run the Windows Python. Nothing here is part of the installer."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from runtime import fetch_conda_python, recreate_directory, require_programs, run_command

USER = "张 三"
# Polars needs this function, which Wine 8 lacks.
PROCESS_PRNG_DEFINITION = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


class Wine:
    def __init__(self, prefix: Path, locale: str) -> None:
        # Wine takes its language and code page from the locale's name, so any locale will do under that name.
        (prefix / f"{locale}.UTF-8").symlink_to("/usr/lib/locale/C.utf8")
        self.drive = prefix / "drive_c"
        self.home = self.drive / "users" / USER
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
        } | {
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            # Wine's C runtime lacks crealf, and its WMI crashes Python. The rest would open windows or menus.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;_wmi.pyd,winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d",
            "LOCPATH": str(prefix),
            "LC_ALL": f"{locale}.UTF-8",
            "USER": USER,
        }

    def start(self, *command: str | Path, cwd: Path | None = None, **environment: str) -> subprocess.Popen:
        """Start `command` with its output on a pipe: a Windows Python cannot write to a Linux file."""
        return subprocess.Popen(
            ["wine", *command],
            cwd=cwd,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, *command: str | Path, cwd: Path | None = None) -> str:
        process = self.start(*command, cwd=cwd)
        output = process.communicate()[0]
        if process.returncode:
            raise SystemExit(f"{command} ended with {process.returncode}:\n{output}")
        return output

    def run_wineserver(self, option: str) -> None:
        null_streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["wineserver", option], env=self.environment, **null_streams)


def to_windows_path(path: Path) -> str:
    return str(PureWindowsPath("Z:/", *path.resolve().parts[1:]))


@contextmanager
def create_wine_prefix(prefix: Path, locale: str) -> Iterator[Wine]:
    """Create a Windows 10 prefix, whose user directory has a Chinese name and a space."""
    require_programs("wine", "micromamba", "x86_64-w64-mingw32-gcc")
    wine = Wine(recreate_directory(prefix), locale)
    try:
        wine.run("winecfg", "-v", "win10")
        wine.run_wineserver("--wait")
        for link in [path for path in wine.home.iterdir() if path.is_symlink()]:
            link.unlink()  # it leads to the Linux user's own Desktop, Documents and so on
            link.mkdir()
        system = wine.drive / "windows" / "system32"
        shutil.copyfile(fetch_conda_python("win-64") / "ucrtbase.dll", system / "ucrtbase.dll")
        (prefix / "random.def").write_text(PROCESS_PRNG_DEFINITION)
        run_command(
            "x86_64-w64-mingw32-gcc", "-shared", prefix / "random.def", "-o", system / "bcryptprimitives.dll"
        )
        yield wine
    finally:
        wine.run_wineserver("--kill")  # the programs of this prefix alone
