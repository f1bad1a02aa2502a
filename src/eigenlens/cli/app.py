"""Dispatch of a command line to help, the app or an analysis command."""

from collections.abc import Sequence

from eigenlens.cli.execute import execute_command
from eigenlens.cli.exits import EXIT_BAD_INPUT, exit_on_error
from eigenlens.cli.help import (
    HELP_FLAG,
    LANG_FLAG,
    MAIN_FLAGS,
    VERSION_FLAG,
    format_command_help,
    format_main_help,
)
from eigenlens.cli.language import detect_language, parse_language
from eigenlens.cli.option_format import COMMAND_STYLE, create_command_style
from eigenlens.cli.parsing import bind_positional_arguments, parse_flags, require_command
from eigenlens.cli.serve import serve_app
from eigenlens.options.commands import APP_COMMAND, COMMANDS
from eigenlens.options.option import get_declared_options
from eigenlens.utils.messages import use_message_style
from eigenlens.version import __version__

ALL_COMMANDS = {"app": APP_COMMAND, **COMMANDS}


def run_command_line(arguments: Sequence[str]) -> None:
    """Run `arguments`, which exclude the program name. A failure raises SystemExit with its status."""
    lang = detect_language(arguments)
    with use_message_style(COMMAND_STYLE), exit_on_error(lang):
        values, remainder = parse_flags(arguments, MAIN_FLAGS, "eigenlens", stops_at_positional=True)
        if remainder[:1] == ["--"]:
            del remainder[0]
        if HELP_FLAG in values:
            print(format_main_help(ALL_COMMANDS, lang), flush=True)
        elif VERSION_FLAG in values:
            print(f"eigenlens {__version__}", flush=True)
        elif remainder:
            parse_language(str(values.get(LANG_FLAG, lang)))  # rejects an unknown language
            require_command(name := remainder[0], ALL_COMMANDS)
            with use_message_style(create_command_style(ALL_COMMANDS[name])), exit_on_error(lang):
                _run_subcommand(name, remainder[1:], lang)
        else:
            print(format_main_help(ALL_COMMANDS, lang), flush=True)
            raise SystemExit(EXIT_BAD_INPUT)


def _run_subcommand(name: str, arguments: Sequence[str], lang: str) -> None:
    command, program = ALL_COMMANDS[name], f"eigenlens {name}"
    options = get_declared_options(*command.options).values()
    flags = [flag for option in options for flag in option.get_flags()]
    values, positionals = parse_flags(arguments, [*flags, HELP_FLAG], program)
    if HELP_FLAG in values:
        print(format_command_help(program, command, lang), flush=True)
        return
    files = bind_positional_arguments(positionals, command.arguments, program)
    user_options = {
        option.name: option.parse_arguments(*map(values.get, option.get_flags()))
        for option in options
        if any(flag in values for flag in option.get_flags())
    }
    user_options["lang"] = parse_language(str(user_options.get("lang", lang)))
    if command is APP_COMMAND:
        serve_app(files, user_options)
    else:
        execute_command(name, files, user_options)
