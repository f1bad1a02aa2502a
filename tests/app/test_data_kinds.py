"""Spectra, process data, images and trajectories in every tab."""

import io
import json
import re
from html import unescape

import numpy as np

from eigenlens.app.views import VIEW_TITLES
from tests.factories import make_image_stack, make_spectra
from tests.results.simulated_experiments import make_time_course


def render_all_views(tab):
    return {view: tab.send_change(view=view) for view in VIEW_TITLES}


def test_spectra_show_loading_curves_and_no_correlation_matrix(tab):
    tab.upload_file("nir.csv", make_spectra().to_csv().encode())
    pages = render_all_views(tab)
    assert "Loadings along the spectrum" in pages["loadings"]
    assert "Correlation matrix" not in pages["variance"]


def test_time_series_shows_monitoring_charts(tab, examples):
    tab.upload_file(examples / "pump_normal.csv")
    page = tab.send_change(view="outliers")
    assert "T² and Q of each row in turn" in page
    assert "Contributions: 2026-03-0" in page


def test_images_show_components_and_reconstructions(tab):
    np.save(file := io.BytesIO(), make_image_stack())
    tab.upload_file("stack.npy", file.getvalue())
    pages = render_all_views(tab)
    assert "The mean image and the components" in pages["loadings"]
    assert "Original and rebuilt images" in pages["loadings"]
    tab.send_change(view="loadings")
    assert "Rebuilt from" in tab.send_request("GET", "/download", {"block": 3, "format": "svg"}).text


def test_trajectory_has_shape_and_direction_controls(tab):
    def select_choice(argument, label):
        control = re.search(f'<select id="option-trajectory-{argument}".*?</select>', tab.html, re.DOTALL)[0]
        value = re.search(f'value="([^"]*)">{label}<', control)[1]
        return tab.send_change(option="trajectory", value=json.loads(unescape(value)))

    data, sheet = make_time_course()
    tab.upload_file(
        "course.csv", data.iloc[:, :8].assign(stage="day " + sheet["minute"].astype(str)).to_csv().encode()
    )
    assert "trajectory-closed" not in tab.html
    tab.send_change(option="trajectory", value=True)
    select_choice("direction", "stage")
    assert "selected>Closed loop<" in select_choice("closed", "Closed loop")
    assert "--trajectory --along stage --closed" in tab.send_change(view="download")
    select_choice("closed", "Automatic")
    assert tab.state.options["trajectory"] == {"direction": "stage"}
