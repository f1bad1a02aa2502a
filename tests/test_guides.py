"""The examples in the manual run as they are written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs" / "guides").glob("*.md"))]
PAGES.remove(ROOT / "docs" / "guides" / "single-cell.md")  # tests/integrations/scanpy runs it, with scanpy


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples_run(page, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    namespace = {}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for line in re.findall(r"(?:^|&& )(eigenlens .*)", code.replace("\\\n", " "), re.MULTILINE):
            if line == "eigenlens app":  # it runs until it is stopped, and has its own tests
                continue
            command = [sys.executable, "-m", *shlex.split(line, comments=True)]
            result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
            assert result.returncode == 0, f"{line}\n{result.stderr}"
