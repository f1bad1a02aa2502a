"""The entry point of the Windows desktop icon. It has no console, so it reports failures in a dialog."""

import argparse
import ctypes
import os
import sys
from pathlib import Path
from typing import NoReturn

from eigenlens.cli.language import get_system_language
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message, translate

EXIT_REPORTED = 2  # the launcher then shows no dialog of its own
ERROR_DIALOG_FLAGS = 0x10010  # MB_ICONERROR | MB_SETFOREGROUND


def main() -> None:
    # Without a console these are None, which some libraries do not handle.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a private directory for the instance file")
    parser.add_argument("files", nargs="*", help="tables to open")
    parser.add_argument("--quit", action="store_true", help="quit the running app")
    arguments, lang = parser.parse_args(), get_system_language()
    # The uninstaller deletes Matplotlib's font cache from here.
    os.environ["MPLCONFIGDIR"] = str(arguments.directory / "matplotlib")
    try:
        from eigenlens.app import desktop

        if arguments.quit:
            desktop.stop_app(arguments.directory)
        else:
            desktop.start_app(arguments.directory, arguments.files, lang)
    except Exception as error:
        if arguments.quit:  # no dialog: the uninstaller passes --quit, even to a damaged installation
            raise
        failure_message = create_message(
            "eigenlens could not run. If this happens again, reinstall it. {error}", error=repr(error)
        )
        _report_failure(translate(error.message if isinstance(error, InputError) else failure_message, lang))
    # Skip finalization: a thread still in native code could crash it, which would show a dialog.
    os._exit(0)


def _report_failure(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    if sys.platform == "win32" and Path(sys.executable).stem == "pythonw":
        ctypes.windll.user32.MessageBoxW(None, message, "eigenlens", ERROR_DIALOG_FLAGS)
    sys.exit(EXIT_REPORTED)


if __name__ == "__main__":
    main()
