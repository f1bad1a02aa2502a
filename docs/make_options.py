"""Writes options.md from the options' declarations. A test fails when it is out of date."""

from pathlib import Path
from statistics import mode

from eigenlens.options.commands import COMMANDS
from eigenlens.options.option import get_declared_options
from eigenlens.options.report import ReportOptions
from eigenlens.options.settings import AnalyzeOptions

PAGE_PATH = Path(__file__).with_name("options.md")
HEADER = """<!-- Written by make_options.py. Edit the declarations in src/eigenlens/options. -->
# Options

Each flag of [the command](command.md), with its argument of [`analyze` or `report`](library.md).
Some arguments take [other values in Python](#values-in-python).
"""
ARGUMENTS = get_declared_options(AnalyzeOptions, ReportOptions)


def render_page():
    groups = {}
    for command, declaration in COMMANDS.items():
        for option in get_declared_options(*declaration.options).values():
            groups.setdefault(option.group, {}).setdefault(option, []).append(command)
    return HEADER + "".join(render_section(*group) for group in groups.items()) + render_python_values()


def render_section(title, commands_by_option):
    scopes = {option: describe_scope(commands) for option, commands in commands_by_option.items()}
    common_scope = mode(scopes.values())
    lines = [
        row
        for option, scope in scopes.items()
        for row in iter_option_rows(option, "" if scope == common_scope else scope)
    ]
    qualifier = ", unless a row says otherwise" if len(set(scopes.values())) > 1 else ""
    return (
        f"\n## {title}\n\n{common_scope}{qualifier}.\n\n| Flag | Argument | Meaning |\n|---|---|---|\n"
        + "".join(lines)
    )


def describe_scope(commands):
    other_commands = [command for command in COMMANDS if command not in commands]
    if len(other_commands) > 1:
        return f"For {join_code_names(commands)}"
    return (
        f"For every command but {join_code_names(other_commands)}" if other_commands else "For every command"
    )


def iter_option_rows(option, scope):
    argument = f"`{option.name}`" if option in ARGUMENTS.values() or option.name == "n_components" else ""
    for flag in option.get_flags():
        names = flag.spellings
        names[-1] += f" {flag.metavar}" if flag.metavar else ""
        choices = "".join(f"<br>`{choice}`: {label}" for choice, label in flag.choice_descriptions)
        scope_note = f"<br>*{scope}.*" if scope else ""
        yield f"| {join_code_names(names, '<br>')} | {argument} | {flag.help}{choices}{scope_note} |\n"


def render_python_values():
    lines = [
        f"| `{name}` | {option.python_help} |\n" for name, option in ARGUMENTS.items() if option.python_help
    ]
    return "\n## Values in Python\n\n| Argument | Meaning |\n|---|---|\n" + "".join(lines)


def join_code_names(names, separator=", "):
    return separator.join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), "utf-8", newline="\n")
