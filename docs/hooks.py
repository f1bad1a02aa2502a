"""MkDocs hooks that add the pages outside docs/ to the site, and rewrite their links."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
EXTERNAL_PAGES = {
    "README.md": "index.md",
    "README.zh.md": "index.zh.md",
    "CHANGELOG.md": "changelog.md",
    "examples/README.md": "examples.md",
}
SOURCE_PATHS = {page: source for source, page in EXTERNAL_PAGES.items()}


def on_files(files, config):
    for source, page in EXTERNAL_PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, config, files):
    page_uri = page.file.src_uri
    source_directory = posixpath.dirname(SOURCE_PATHS.get(page_uri, f"docs/{page_uri}"))

    def rewrite_link(link):
        target = posixpath.normpath(posixpath.join(source_directory, link[0]))
        return posixpath.relpath(
            EXTERNAL_PAGES.get(target, target.removeprefix("docs/")), posixpath.dirname(page_uri) or "."
        )

    return re.sub(r"(?<=\]\()[\w./-]+\.(?:md|png)", rewrite_link, markdown)
