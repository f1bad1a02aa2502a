"""In-process execution of the `eigenlens` command."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from eigenlens.cli.app import run_command_line


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


def invoke_cli(*arguments, stdin="", env=None):
    """Run the command with the text `stdin` and the extra variables `env`. Unexpected errors propagate."""
    stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2)
    )
    exit_code = 0
    with (
        patch.dict(os.environ, env or {}),
        patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            run_command_line([str(argument) for argument in arguments])
        except SystemExit as error:
            exit_code = error.code
    return CliResult(exit_code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())


def run_cli(*arguments, status=0, **options):
    """Call `invoke_cli`, and assert that the exit code is `status`."""
    result = invoke_cli(*arguments, **options)
    assert result.exit_code == status, result.output
    return result


def run_cli_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout, parse_constant=pytest.fail)
