"""Help text and usage errors in each language."""

import json
import os
import re

import pytest
from rich.cells import cell_len

from eigenlens.app.controls import OPTIONS
from eigenlens.cli.app import ALL_COMMANDS
from eigenlens.cli.option_format import COMMAND_STYLE
from eigenlens.options.option import get_declared_options
from eigenlens.utils.messages import LANGUAGES, Message, translate, use_message_style
from tests.cli.runner import run_cli, run_cli_json
from tests.factories import make_frame

pytestmark = pytest.mark.usefixtures("scratch")
HAN = re.compile(r"[\u4e00-\u9fff]")


def list_flags(name):
    return [
        flag
        for option in get_declared_options(*ALL_COMMANDS[name].options).values()
        for flag in option.get_flags()
    ]


@pytest.mark.parametrize("lang", LANGUAGES)
@pytest.mark.parametrize("name", ALL_COMMANDS)
def test_help_lists_each_flag_once_within_80_columns(name, lang):
    help_text = run_cli(name, "--help", "--lang", lang, env={"COLUMNS": "80"}).stdout
    listed_flags = re.findall(
        r"-[-a-z]+", " ".join(re.findall(r"^  (-[-a-z]+(?:, -[-a-z]+)?)", help_text, re.M))
    )
    assert sorted(listed_flags) == sorted(
        ["--help", "-h", *(spelling for flag in list_flags(name) for spelling in flag.spellings)]
    )
    assert max(map(cell_len, help_text.splitlines())) < 80
    assert bool(HAN.search(help_text)) == (lang != "en")
    assert lang == "en" or not re.search(r"\b(the|of|a|is) [a-z]", help_text)


@pytest.mark.parametrize("name", ALL_COMMANDS)
def test_every_flag_can_be_translated(name):
    assert [flag for flag in list_flags(name) if not isinstance(flag.help, Message)] == []


def test_common_options_are_listed_first():
    help_text = run_cli("weights", "-h").stdout
    positions = [
        help_text.index(f"\n{text}") for text in ("Common options", "  --lower", "Output", "  --encoding")
    ]
    assert positions == sorted(positions)


@pytest.mark.parametrize(
    ("arguments", "locale", "expected_prefix"),
    [
        ("--help", "zh_CN.UTF-8", "用法：eigenlens COMMAND"),
        ("--help --lang=zh", "C", "用法：eigenlens COMMAND"),
        ("--lang zh app -h", "C", "用法：eigenlens app"),
        ("project --lang en --help", "zh_TW", "Usage: eigenlens project MODEL FILE"),
        ("--lang zh analyze data.csv", "C", "数据"),
    ],
)
def test_lang_flag_overrides_system_language(arguments, locale, expected_prefix):
    assert run_cli(*arguments.split(), env={"LC_ALL": locale}).stdout.startswith(expected_prefix)


@pytest.mark.parametrize("arguments", ["-- analyze data.csv", "analyze -- data.csv"])
def test_double_dash_separator_is_accepted(arguments):
    assert run_cli(*arguments.split()).stdout == run_cli("analyze", "data.csv").stdout


def test_help_ignores_unknown_language():
    assert run_cli("--lang", "xx", "--help").stdout == run_cli("--help").stdout


def test_flag_takes_next_argument_as_typed():
    assert "'--lang'" in run_cli("analyze", "data.csv", "--exclude", "--lang", status=2).stderr
    assert "--lang=" not in run_cli("analyze", "data.csv", "--exclude", "--lang", "en", status=2).stderr


def test_remedy_names_only_options_of_running_command():
    run_cli("analyze", "data.csv", "--save", "model.npz")
    frame = make_frame().astype(object)
    frame.iloc[3, 1] = "x"
    frame.to_csv("invalid.csv")
    assert "--exclude" in run_cli("analyze", "invalid.csv", status=2).stderr
    assert "--exclude" not in run_cli("project", "model.npz", "invalid.csv", status=2).stderr


def test_missing_command_prints_command_list():
    assert all(f"\n  {name} " in run_cli(status=2).stdout for name in ALL_COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "english", "chinese"),
    [
        ("analyze data.csv --reprot r.html", "Did you mean '--report'?", "是不是“--report”？"),
        ("analyze data.csv -report r.html", "'-report'. Did you mean '--report'?", "是不是“--report”？"),
        ("analyze data.csv --zzz", "Unknown option '--zzz'.\n", "找不到选项“--zzz”。\n"),
        ("--verison", "Did you mean '--version'?", "是不是“--version”？"),
        ("analyze data.csv --out", "--out needs a value after it: --out DIR", "--out 后面需要一个值"),
        ("analyze data.csv -k", "-k needs a value", "-k 后面需要一个值"),
        ("analyze data.csv --log=yes", "--log takes no value", "--log 后面不能带值"),
        ("analyze data.csv --rep r.html", "'--rep'", "“--rep”"),
        ("analyze", "FILE is missing", "缺少 FILE"),
        ("project", "MODEL is missing", "缺少 MODEL"),
        ("analyze my data.csv", "Unexpected arguments: data.csv", "多余的参数：data.csv"),
        ("analyze data.csv ——out o", "two plain hyphens: --out", "半角连字符：--out"),
        ("analyze data.csv –log", "two plain hyphens: --log", "半角连字符：--log"),
        ("analyse data.csv", "Did you mean 'analyze'?", "找不到命令“analyse”"),
        ("data.csv", "eigenlens analyze data.csv", "请在文件名前写上命令"),
        ("app --port 70000", "from 0 to 65535", "--port 必须是 0 到 65535"),
        ("app --port http", "from 0 to 65535", "--port 必须是 0 到 65535"),
    ],
)
def test_usage_error_is_translated(arguments, english, chinese):
    assert english in run_cli(*arguments.split(), status=2).stderr
    result = run_cli("--lang", "zh", *arguments.split(), status=2)
    assert (result.stdout, chinese in result.stderr) == ("", True)
    assert run_cli(*arguments.split(), status=2, env={"LC_ALL": "zh_TW"}).stderr.startswith("錯誤：")


def test_flag_value_may_start_with_hyphen():
    make_frame().rename(columns={"v0": "-logP"}).to_csv("data.csv")
    assert run_cli_json("analyze", "--exclude", "-logP", "data.csv")["variables"] == ["v1", "v2", "v3", "v4"]


def test_double_hyphen_ends_flags():
    os.rename("data.csv", "-data.csv")
    assert json.loads(run_cli("analyze", "--json", "--", "-data.csv").stdout)["n_samples"] == 40


def test_flags_may_separate_positional_arguments():
    run_cli("analyze", "data.csv", "-k2", "--save=model")
    assert run_cli_json("project", "model", "--alpha", 0.1, "data.csv")["n_components"] == 2


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{@log:True}", "--log"),
        ("{@scale:False}", "--no-scale"),
        ("{@n_components}", "--components"),
        ("{@missing:drop}", "--missing drop"),
        ("{@exclude}", "--exclude v0"),
        ("{@whiten:True}", "whiten=True"),
    ],
)
def test_messages_refer_to_options_by_flag(template, expected):
    with use_message_style(COMMAND_STYLE):
        assert translate(Message(template, {"exclude": ["v0"]}), "en") == expected


def test_app_omits_help_for_self_explanatory_controls():
    without_help = {name for name, option in OPTIONS.items() if not option.shows_help_in_app}
    assert {"n_components", "index", "ddof", "missing", "directions"} <= without_help
    assert not {"scale", "top", "palette"} & without_help
