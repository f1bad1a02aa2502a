"""Test the installer in dist/ under Wine, from installation to removal, as a user with a Chinese name."""

import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import docx
from playwright.sync_api import Page, expect, sync_playwright
from runtime import BUILD_DIRECTORY, ROOT, recreate_directory, require_programs
from wine import Wine, create_wine_prefix, to_windows_path

TIMEOUT_SECONDS = 90
CHROMIUM_ARGUMENTS = ["--disable-background-networking", "--disable-component-update"]
UNINSTALL_REGISTRY_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\eigenlens"


def wait_until(condition: Callable[[], object], description: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Timed out waiting for {description}."
        time.sleep(0.05)


@contextmanager
def time_step(title: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    print(f"{time.monotonic() - start:5.1f} s  {title}", flush=True)


def read_shortcut_target(shortcut: Path) -> str:
    """Wine cannot start a shortcut, and stores its command in the system's code page."""
    return re.findall(rb"C:\\[^\0]+\.exe", shortcut.read_bytes())[-1].decode("gbk")


class WindowsMachine:
    """A Wine prefix whose default browser only logs each URL, for the trial to open."""

    def __init__(self, wine: Wine, directory: Path) -> None:
        self.wine, self.url_log = wine, directory / "opened.txt"
        self.install_directory = wine.home / "AppData/Local/Programs/eigenlens"
        self.instance_file = wine.home / "AppData/Local/eigenlens/running.json"
        self.icon = wine.home / "Desktop/eigenlens.lnk"
        self.menu = wine.home / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs"
        browser = directory / "browser"
        browser.write_text(f'#!/bin/sh\necho "$1" >> "{self.url_log}"\n')
        browser.chmod(0o755)
        wine.run("reg", "add", r"HKCU\Software\Wine\WineBrowser", "/v", "Browsers", "/d", browser, "/f")

    def list_files(self) -> set[Path]:
        return {path for path in self.wine.home.rglob("*") if path.is_file()}

    def click_icon(self, *dropped_files: Path) -> tuple[subprocess.Popen, str]:
        """Start the app from its shortcut. Return the process, and the URL that it passed to the browser."""
        self.url_log.write_text("")
        process = self.wine.start(read_shortcut_target(self.icon), *map(to_windows_path, dropped_files))
        wait_until(lambda: self.url_log.read_text() or process.poll(), "the browser to be opened")
        assert not process.poll(), process.communicate()[0]
        return process, self.url_log.read_text().strip()

    def read_dialog(self) -> str:
        """Start the launcher, close its error dialog, and return the dialog's text."""
        launcher = self.wine.start(self.install_directory / "eigenlens.exe")
        text = self.wine.run(
            self.install_directory / "runtime/python.exe", "-B", "-Xutf8", "-c", READ_DIALOG_SCRIPT
        )
        assert launcher.wait(TIMEOUT_SECONDS) != 0
        return text


READ_DIALOG_SCRIPT = f"""
import ctypes, time
user, text = ctypes.windll.user32, ctypes.create_unicode_buffer(4000)
for _ in range({TIMEOUT_SECONDS}):
    time.sleep(1)
    if dialog := user.FindWindowW("#32770", "eigenlens"):
        user.SendDlgItemMessageW(dialog, 0xFFFF, 0x000D, len(text), text)  # WM_GETTEXT
        user.PostMessageW(dialog, 0x0010, 0, 0)  # WM_CLOSE
        break
print(text.value)
"""


def wait_until_idle(page: Page) -> None:
    page.wait_for_selector("#main:not([aria-busy]) > *")


def write_report(page: Page, workbook: Path, report: Path) -> None:
    page.check("#job-weights")
    wait_until_idle(page)
    with page.expect_file_chooser() as chooser:
        page.click("#open")
    chooser.value.set_files(workbook)
    costs = [f'.column-checkbox[value="{name}"]' for name in ("失业率", "单位能耗", "PM2.5")]
    for selector in ("#answer-each", *costs, "#selected-lower", "#view-download"):
        page.click(selector)
        wait_until_idle(page)
    with page.expect_download() as download:
        page.click("#download-word")
    download.value.save_as(report)


def run_trial(machine: WindowsMachine, page: Page, installer: Path, directory: Path) -> None:
    wine, initial_files = machine.wine, machine.list_files()
    workbook, report = directory / "地区 数据.xlsx", directory / "report.docx"
    workbook.write_bytes((ROOT / "examples/regions.xlsx").read_bytes())

    with time_step("Refuse a folder that holds another program"):
        other_program = wine.drive / "other" / "eigenlens.exe"
        other_program.parent.mkdir()
        other_program.write_text("another program")
        assert wine.start(installer, "/S", r"/D=C:\other").wait(TIMEOUT_SECONDS) != 0
        assert [path.read_text() for path in other_program.parent.iterdir()] == ["another program"]
    with time_step("Install"):
        wine.run(installer, "/S")
        assert read_shortcut_target(machine.menu / "eigenlens.lnk") == read_shortcut_target(machine.icon)
        wine.run("reg", "query", UNINSTALL_REGISTRY_KEY, "/v", "UninstallString")
    with time_step("Start from the desktop, to the first page"):
        first_process, address = machine.click_icon()
        page.goto(address)
    with time_step("Upload a workbook, and download a Word report"):
        write_report(page, workbook, report)
        document = docx.Document(str(report))
        assert document.inline_shapes
        assert "失业率" in {
            cell.text for table in document.tables for row in table.rows for cell in row.cells
        }
    with time_step("Start again, which opens the same app"):
        second_process, reopened_address = machine.click_icon()
        assert (reopened_address, second_process.wait(TIMEOUT_SECONDS), first_process.poll()) == (
            address,
            0,
            None,
        )
    with time_step("Drop a workbook on the icon"):
        reopened_address = machine.click_icon(workbook)[1]
        assert reopened_address.startswith(address)
        page.goto(reopened_address)
        expect(page.locator("h1")).to_contain_text(workbook.name, timeout=TIMEOUT_SECONDS * 1000)
    with time_step("Open one CSV file after another"):
        for name in ("credit.csv", "usarrests.csv"):
            with page.expect_file_chooser() as chooser:
                page.click("#open")
            chooser.value.set_files(ROOT / "examples" / name)
            page.wait_for_selector(f"h1:text-is('{name}')")
    with time_step("Quit from the page"):
        stale_record = json.loads(machine.instance_file.read_bytes())
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#quit")
        assert first_process.wait(TIMEOUT_SECONDS) == 0
        assert not list(wine.home.rglob(workbook.name))
    with time_step("Start with a stale record"), socket.create_server(("127.0.0.1", 0)) as unrelated_server:
        stale_record["address"] = f"http://127.0.0.1:{unrelated_server.getsockname()[1]}/?token=old"
        machine.instance_file.write_text(json.dumps(stale_record))
        process, address = machine.click_icon()
        assert address != stale_record["address"]
        page.goto(address)
    with time_step("Install over the running copy"):
        user_file = machine.install_directory / "runtime" / "我的笔记.txt"
        user_file.write_text("the user's own")
        wine.run(installer, "/S")
        assert process.wait(TIMEOUT_SECONDS) == 0
    with time_step("Run the command"):
        shutil.copy(ROOT / "examples/credit.csv", directory)
        batch_lines = [
            r'call "%LOCALAPPDATA%\Programs\eigenlens\runtime\bin\add-to-path.cmd"',
            "eigenlens analyze credit.csv --report credit.xlsx",
        ]
        (directory / "typed.cmd").write_text("\n".join(batch_lines), newline="\r\n")
        wine.run("cmd", "/c", "typed.cmd", cwd=directory)
        assert (directory / "credit.xlsx").exists()
    with time_step("Show a dialog when a file is missing"):
        package = machine.install_directory / "runtime/Lib/site-packages/uvicorn"
        renamed_path = package.rename(package.with_name("hidden"))
        assert "uvicorn" in machine.read_dialog()
        renamed_path.rename(package)
    with time_step("Show a dialog when Python cannot start"):
        python = machine.install_directory / "runtime/pythonw.exe"
        renamed_path = python.rename(python.with_name("hidden"))
        assert "eigenlens" in machine.read_dialog()
        renamed_path.rename(python)
    with time_step("Uninstall the running copy"):
        process, address = machine.click_icon()
        page.goto(address)
        wine.run(machine.install_directory / "uninstall-eigenlens.exe", "/S")
        wine.run_wineserver("--wait")
        assert process.wait(TIMEOUT_SECONDS) == 0
        # The uninstaller runs from a copy in Temp, which it cannot remove itself.
        changed_files = {
            path for path in machine.list_files() ^ initial_files if not path.parent.name.startswith("~nsu")
        }
        assert changed_files == {user_file}, changed_files
        assert wine.start("reg", "query", UNINSTALL_REGISTRY_KEY).wait(TIMEOUT_SECONDS) != 0


def main() -> None:
    require_programs("chromium")
    installer = max((ROOT / "dist").glob("eigenlens-*-setup.exe"), key=lambda path: path.stat().st_mtime)
    directory = recreate_directory(BUILD_DIRECTORY / "trial")
    with create_wine_prefix(directory / "wine", "zh_CN") as wine, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS
        )
        page = browser.new_page(locale="zh-CN")
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        run_trial(WindowsMachine(wine, directory), page, installer, directory)
    print(f"Every step passed. The Word report is in {directory}.")


if __name__ == "__main__":
    main()
