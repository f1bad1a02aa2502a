import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class ReferenceData:
    """Real data, with answers from R, SPSS, Stata and textbooks."""

    def __init__(self, directory):
        self.directory = directory

    def get_path(self, name):
        return self.directory / "data" / f"{name}.csv"

    def read_frame(self, name):
        return pd.read_csv(self.get_path(name), index_col=0)

    def read_expected(self, name):
        """Return the recorded answers for `name`, with each matrix as a frame."""
        text = (self.directory / "expected" / f"{name}.json").read_text("utf-8")
        return json.loads(text, object_hook=_decode_matrix)


def _decode_matrix(item):
    if item.keys() == {"rows", "columns", "values"}:
        return pd.DataFrame(item["values"], item["rows"], item["columns"])
    return item


@pytest.fixture(scope="session")
def reference():
    directory = os.environ.get("EIGENLENS_REFERENCE")
    if not directory or not Path(directory).is_dir():
        pytest.skip("EIGENLENS_REFERENCE does not name the reference data")
    return ReferenceData(Path(directory))


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)
        yield browser
        browser.close()
