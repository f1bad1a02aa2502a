"""The message style of the command, which refers to options by their flags."""

from eigenlens.options.commands import (
    ANALYSIS_OPTION_GROUPS,
    AppOptions,
    Command,
    ExplainOptions,
    ProjectOptions,
)
from eigenlens.options.option import get_declared_options
from eigenlens.options.questions import quote_shell_argument
from eigenlens.utils.messages import NO_VALUE, MessageStyle, OptionReference, format_keyword


def format_flag(reference: OptionReference, lang: str) -> str:
    """Format `reference` as shell arguments, such as --missing drop, or as a keyword if it has no flag."""
    options = get_declared_options(AppOptions, ProjectOptions, ExplainOptions, *ANALYSIS_OPTION_GROUPS)
    if (option := options.get(reference.name)) is None:
        return format_keyword(reference, lang)
    arguments = [] if reference.value is NO_VALUE else option.format_arguments(reference.value)
    return " ".join(map(quote_shell_argument, arguments)) or option.get_flags()[0].spellings[0]


COMMAND_STYLE = MessageStyle(format_flag)


def create_command_style(command: Command) -> MessageStyle:
    """Return the style that also omits a remedy if `command` rejects one of its options."""
    options = get_declared_options(*command.options)
    return MessageStyle(format_flag, lambda remedy: remedy if remedy.option_names <= options.keys() else None)
