"""The `eigenlens` command. NumPy and pandas are imported only when a command runs, so --help is fast."""

import atexit
import gc
import io
import os
import signal
import sys


def main() -> None:
    # Imports allocate many objects and little garbage, so collection is disabled until the command runs.
    gc.disable()
    atexit.register(gc.freeze)
    # A stream is None if it was closed before the process started.
    sys.stdout, sys.stderr = (stream or io.StringIO() for stream in (sys.stdout, sys.stderr))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a pipe or a file gets a legacy encoding, which lacks χ and most people's names.
            stream.reconfigure(
                encoding=None if "PYTHONIOENCODING" in os.environ else "utf-8", errors="backslashreplace"
            )
    # SIGTERM raises KeyboardInterrupt, so that unwinding removes unfinished outputs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # So does SIGHUP, unless it is ignored, as under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _handle_sighup)
    from eigenlens.cli.app import run_command_line

    run_command_line(sys.argv[1:])


def _handle_sighup(signal_number: int, _: object) -> None:
    signal.signal(signal_number, signal.SIG_IGN)  # the shell repeats it, which would abort cleanup
    signal.raise_signal(signal.SIGTERM)
