"""Scripts and style sheets that come with a package."""

from importlib.resources import files

PLOTLY_ASSET = ("plotly", "package_data/plotly.min.js")
EXPLORER_ASSET = ("eigenlens", "plots/explorer/scripts")


def read_asset(package: str, path: str) -> str:
    """Return the text of the file at `path` in `package`, or of a directory's scripts concatenated.

    Scripts are concatenated because a page opened from disk cannot import modules.
    """
    asset = files(package) / path
    if asset.is_file():
        return asset.read_text("utf-8")
    scripts = sorted((script for script in asset.iterdir() if script.name.endswith(".js")), key=str)
    return "\n".join(script.read_text("utf-8") for script in scripts)
