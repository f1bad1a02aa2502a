"""--help text, generated from the declarations of the commands and their options."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping

from eigenlens.options.commands import OUTPUT_GROUP, Command, LanguageOptions
from eigenlens.options.option import Flag, get_declared_options
from eigenlens.options.report import DISPLAY_GROUP
from eigenlens.options.settings import (
    COLUMNS_GROUP,
    DIRECTIONS_GROUP,
    LARGE_DATA_GROUP,
    METHOD_GROUP,
    READING_GROUP,
)
from eigenlens.utils.messages import Message, create_message, translate

HELP_FLAG = Flag(("--help", "-h"), create_message("Show this help."))
VERSION_FLAG = Flag(("--version",), create_message("Show the version."))
(LANG_FLAG,) = get_declared_options(LanguageOptions)["lang"].get_flags()
MAIN_FLAGS = (LANG_FLAG, VERSION_FLAG, HELP_FLAG)
OPTION_GROUPS = (
    OUTPUT_GROUP,
    METHOD_GROUP,
    COLUMNS_GROUP,
    DIRECTIONS_GROUP,
    DISPLAY_GROUP,
    READING_GROUP,
    LARGE_DATA_GROUP,
)
MIN_LINE_WIDTH, MAX_LINE_WIDTH, TERM_WIDTH, SHORT_TERM_WIDTH = 60, 110, 27, 17  # terminal columns


def format_main_help(commands: Mapping[str, Command], lang: str) -> str:
    page = _HelpPage(lang, SHORT_TERM_WIDTH)
    page.add_line(create_message("Usage: {usage}", usage="eigenlens COMMAND [OPTIONS]"))
    page.add_paragraph(
        create_message("Principal component analysis, from a spreadsheet to a finished result.")
    )
    page.add_heading(create_message("Commands"))
    for name, command in commands.items():
        page.add_entry(name, command.help)
    page.add_flags(create_message("Options"), MAIN_FLAGS)
    page.add_heading(create_message("Start with"))
    for example in ("app", "analyze data.xlsx --report report.html", "analyze --help"):
        page.lines.append(f"  eigenlens {example}")
    return "\n".join(page.lines)


def format_command_help(program: str, command: Command, lang: str) -> str:
    page = _HelpPage(lang, TERM_WIDTH)
    names = [
        argument.name.upper() if argument.required else f"[{argument.name.upper()}]"
        for argument in command.arguments
    ]
    page.add_line(create_message("Usage: {usage}", usage=" ".join([program, *names, "[OPTIONS]"])))
    page.add_paragraph(command.help)
    page.lines += [
        "",
        translate(create_message("Example: {command}", command=f"{program} {command.example}"), lang),
        "",
    ]
    for argument in command.arguments:
        page.add_entry(argument.name.upper(), argument.help)
    groups = dict(group_flags(command))
    for title, flags in groups.items():
        page.add_flags(title, flags)
    if any(flag.metavar == "NAMES" for flags in groups.values() for flag in flags):
        page.add_paragraph(
            create_message(
                'NAMES is a list such as a,b,c, a pattern such as "LFQ*", or a range such as Q1..Q16.'
            )
        )
    return "\n".join(page.lines)


def group_flags(command: Command) -> Iterator[tuple[Message, list[Flag]]]:
    """Yield (title, flags) with the common options first. Each flag occurs once."""
    options = dict(get_declared_options(*command.options))
    common_options = [options.pop(name) for name in command.common_options.split()]
    yield (
        create_message("Common options"),
        [*(flag for option in common_options for flag in option.get_flags()), HELP_FLAG],
    )
    for group in OPTION_GROUPS:
        if flags := [
            flag for option in options.values() if option.group == group for flag in option.get_flags()
        ]:
            yield group, flags


class _HelpPage:
    def __init__(self, lang: str, term_width: int) -> None:
        self.lang, self.term_width = lang, term_width
        # A Windows console starts a new line once the last column is written.
        self.width = min(max(shutil.get_terminal_size().columns, MIN_LINE_WIDTH), MAX_LINE_WIDTH) - 1
        self.lines: list[str] = []

    def add_line(self, text: str, prefix: str = "") -> None:
        from eigenlens.utils.wrapping import split_at_line_breaks, wrap_segments

        wrapped_lines = wrap_segments(
            split_at_line_breaks(translate(text, self.lang)), self.width - len(prefix)
        )
        self.lines += [
            (" " * len(prefix) if line_index else prefix) + line
            for line_index, line in enumerate(wrapped_lines)
        ]

    def add_paragraph(self, text: Message) -> None:
        self.lines.append("")
        self.add_line(text)

    def add_heading(self, title: Message) -> None:
        # The legacy Windows console prints ANSI escapes literally. Windows Terminal sets WT_SESSION.
        supports_ansi = sys.stdout.isatty() and (os.name != "nt" or "WT_SESSION" in os.environ)
        self.lines += [
            "",
            ("\x1b[1m{}\x1b[0m" if supports_ansi else "{}").format(translate(title, self.lang)),
        ]

    def add_entry(self, term: str, text: str) -> None:
        prefix = f"  {term}  "
        if len(prefix) > self.term_width:
            self.lines.append(prefix.rstrip())
            prefix = ""
        self.add_line(text, prefix.ljust(self.term_width))

    def add_flags(self, title: Message, flags: Iterable[Flag]) -> None:
        self.add_heading(title)
        for flag in flags:
            self.add_entry(f"{', '.join(flag.spellings)} {flag.metavar or ''}".rstrip(), flag.help)
            choice_width = max((len(choice) for choice, _ in flag.choice_descriptions), default=0)
            for choice, description in flag.choice_descriptions:
                self.add_line(description, " " * self.term_width + f"  {choice:{choice_width}}  ")
