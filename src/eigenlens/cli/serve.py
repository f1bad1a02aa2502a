"""The `eigenlens app` command. The server's libraries are imported only when it runs."""

import gc

from eigenlens.options.commands import AppOptions
from eigenlens.options.option import resolve_options
from eigenlens.utils.paths import expand_home


def serve_app(files: dict[str, str], user_options: dict[str, object]) -> None:
    options: AppOptions = resolve_options(AppOptions, user_options)
    from eigenlens.app.launch import launch_app

    gc.enable()
    launch_app(
        _to_absolute_path(files.get("file")),
        _to_absolute_path(options["settings"]),
        options["port"],
        options["scheduler"],
        options["lang"],
        open_browser=not options["no_browser"],
    )


def _to_absolute_path(path: str | None) -> str | None:
    return path and str(expand_home(path).absolute())
