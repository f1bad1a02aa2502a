"""Single-instance launch from the desktop icon: a second launch opens a tab of the running app."""

import json
import os
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlencode, urlsplit

import psutil
from filelock import FileLock

from eigenlens.app.launch import LocalServer, require_file
from eigenlens.app.uploads import check_upload_size
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

TIMEOUT_SECONDS = 60


class InstanceFile:
    """The URL of the running app. It contains the access token, so `directory` must be private."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.path = directory / "running.json"
        self.lock = FileLock(directory / "running.lock", timeout=TIMEOUT_SECONDS)

    def read_url(self) -> str | None:
        """Return the URL, or None if its process has exited, since another program may now own the port."""
        with self.lock, suppress(FileNotFoundError, ValueError, LookupError, TypeError, psutil.Error):
            instance = json.loads(self.path.read_bytes())
            if psutil.Process(instance["pid"]).create_time() == instance["started"]:
                return instance["address"]
        return None

    def write_url(self, url: str) -> None:
        instance = {"pid": os.getpid(), "started": psutil.Process().create_time(), "address": url}
        with self.lock:
            self.path.touch(0o600)
            self.path.write_text(json.dumps(instance), "utf-8")

    def remove(self) -> None:
        with self.lock:
            self.path.unlink(missing_ok=True)


def start_app(directory: Path, files: Sequence[str], lang: str) -> None:
    """Open a tab for each of `files`, or the home page. If no app is running, serve until the user quits."""
    instance_file = InstanceFile(directory)
    with ExitStack() as stack:
        with instance_file.lock:  # a concurrent launch blocks here, then reads this instance's URL
            running_url = instance_file.read_url()
            if running_url is None:
                server = stack.enter_context(LocalServer())
                instance_file.write_url(server.build_url())
        if running_url:
            _open_in_browser([_upload_file(running_url, file, lang) for file in files] or [running_url])
        else:
            _open_in_browser([server.build_url(file) for file in files] or [server.build_url()])
            server.serve_requests(before_quitting=instance_file.remove)


def stop_app(directory: Path) -> None:
    if running_url := InstanceFile(directory).read_url():
        _post_request(running_url, "/quit")


def _open_in_browser(urls: list[str]) -> None:
    if not all(map(webbrowser.open, urls)):
        raise InputError(
            create_message(
                "No browser could be opened.",
                remedy=create_message("Set a default browser, and start eigenlens again."),
            )
        )


def _upload_file(url: str, file: str, lang: str) -> str:
    """Upload `file` over HTTP, since requests cannot supply paths, and return the URL of the new state."""
    path = require_file(file)
    check_upload_size(path.name, path.stat().st_size)
    with path.open("rb") as content:
        return f"{url}&{urlencode(_post_request(url, '/upload', content, name=path.name, lang=lang))}"


def _post_request(app_url: str, route: str, content: BinaryIO | None = None, **query: str) -> dict[str, str]:
    url = urlsplit(app_url)
    # urllib is avoided because it would send the token to the system proxy.
    with closing(HTTPConnection(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("POST", f"{route}?{url.query}&{urlencode(query)}", content)
        response = json.load(connection.getresponse())
    if "error" in response:
        raise InputError(response["error"])
    return response
