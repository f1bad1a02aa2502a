"""Helpers that operate and inspect the explorer in a browser."""

from itertools import combinations

PHONE_CONTEXT = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
BOUNDING_BOXES_SCRIPT = """elements => elements.map(element => {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return { text: element.textContent, left, top, right, bottom };
})"""


def evaluate_on_chart(page, expression):
    return page.eval_on_selector(".eigenlens-explorer .chart", f"chart => {expression}")


def get_sample_traces(page):
    """Return the Plotly traces of samples, excluding the ring traces."""
    return evaluate_on_chart(page, "chart.data.filter(trace => !trace.meta && trace.x.length)")


def get_coordinates(traces):
    return sorted((x, y) for trace in traces for x, y in zip(trace["x"], trace["y"], strict=True))


def get_ringed_coordinates(page, kind):
    return get_coordinates(evaluate_on_chart(page, f"chart.data.filter(trace => trace.meta === '{kind}')"))


def set_controls(page, **values):
    for name, value in values.items():
        if isinstance(value, bool):
            page.set_checked(f'input[name="{name}"]', value)
        else:
            page.select_option(
                f'select[name="{name}"]', **{"index" if isinstance(value, int) else "label": value}
            )


def get_selected_option(page, name):
    return page.eval_on_selector(f'select[name="{name}"]', "menu => menu.selectedOptions[0].text")


def get_centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag_mouse(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def get_label_boxes(page):
    return [
        box for box in page.eval_on_selector_all(".annotation-text", BOUNDING_BOXES_SCRIPT) if box["text"]
    ]


def find_overlapping_boxes(boxes):
    return [
        (a["text"], b["text"])
        for a, b in combinations(boxes, 2)
        if a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    ]


def download_file(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.suggested_filename, download.value.path().read_bytes()
