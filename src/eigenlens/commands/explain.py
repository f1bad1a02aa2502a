"""`eigenlens explain`: every step of the calculation."""

from collections.abc import Mapping

from eigenlens.commands.fitting import fit_and_write_outputs, write_tables
from eigenlens.commands.json_fields import build_analysis_fields
from eigenlens.commands.output import CommandOutput
from eigenlens.options.commands import ExplainOptions
from eigenlens.options.option import resolve_options
from eigenlens.options.report import resolve_report_options


def run_explain(user_options: Mapping[str, object], output: CommandOutput, data_path: str) -> None:
    from eigenlens.report.steps import build_steps  # imported lazily: no other command needs it

    as_markdown = resolve_options(ExplainOptions, user_options)["markdown"]
    options = resolve_report_options(user_options)
    with fit_and_write_outputs(data_path, user_options, options, output) as fit_result:
        calculation = build_steps(fit_result, output.lang, options)
        output.set_result(
            lambda: calculation.markdown() if as_markdown else calculation.document,
            lambda: build_analysis_fields(fit_result, options) | {"steps": calculation.markdown()},
        )
        write_tables(fit_result, options, output)
