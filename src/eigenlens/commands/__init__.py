"""The analysis commands: each turns options into output files and a result for a front end to display."""

from collections.abc import Callable, Mapping

from eigenlens.commands.analyze import run_analyze
from eigenlens.commands.explain import run_explain
from eigenlens.commands.output import CommandResult, open_command_output
from eigenlens.commands.project import run_project
from eigenlens.commands.reconstruct import run_reconstruct
from eigenlens.commands.weights import run_weights
from eigenlens.options.commands import COMMANDS, OutputOptions
from eigenlens.options.option import require_declared_options, resolve_options
from eigenlens.options.settings_file import read_settings_file
from eigenlens.utils.paths import expand_home

COMMAND_HANDLERS: dict[str, Callable[..., None]] = {
    "analyze": run_analyze,
    "weights": run_weights,
    "explain": run_explain,
    "project": run_project,
    "reconstruct": run_reconstruct,
}


def run_command(name: str, files: Mapping[str, str], user_options: Mapping[str, object]) -> CommandResult:
    """Run the command `name` on `files`, its positional arguments. It writes all its outputs or none."""
    require_declared_options(user_options, *COMMANDS[name].options)
    if settings_path := user_options.get("settings"):
        user_options = read_settings_file(expand_home(str(settings_path))) | dict(user_options)
    file_options = map(user_options.get, ("annotations", "indicators", "settings"))
    input_paths = [*files.values(), *(path for path in file_options if isinstance(path, str))]
    with open_command_output(resolve_options(OutputOptions, user_options), input_paths) as output:
        COMMAND_HANDLERS[name](user_options, output, *files.values())
    return output.finalize_result()
