import matplotlib
import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def _use_headless_backend():
    matplotlib.use("agg")
    yield
    pyplot.close("all")
