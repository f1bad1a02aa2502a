"""Compare 问卷星 exports, text answers and long questions with the ratings that they were generated from."""

import numpy as np
import pandas as pd
import pytest

from eigenlens import InputError, Question, analyze, load

N_RESPONDENTS = 120
FIVE_POINT_LABELS = ["非常不同意", "不同意", "一般", "同意", "非常同意"]
QUESTIONS = [f"3、请根据您的实际感受，对以下描述进行评价—第{numeral}条描述" for numeral in "一二三四五六"]
SHORT_NAMES = [f"Q{number}" for number in range(1, 7)]


def make_ratings(n_points=5, seed=0):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(N_RESPONDENTS, 1)) + 0.8 * rng.normal(size=(N_RESPONDENTS, 6))
    return np.clip(np.round((n_points + 1) / 2 + latent * n_points / 5), 1, n_points).astype(int)


def to_labels(numbers, labels):
    return np.array(labels, object)[numbers - 1]


def make_export(answers, **questions):
    rng = np.random.default_rng(1)
    leading_columns = {
        "序号": range(1, N_RESPONDENTS + 1),
        "提交答卷时间": "2024/3/1 8:00:11",
        "所用时间": [f"{seconds}秒" for seconds in rng.integers(60, 600, N_RESPONDENTS)],
        "来源": rng.choice(["微信", "链接"], N_RESPONDENTS),
        "来自IP": [f"192.0.2.{row}" for row in range(N_RESPONDENTS)],
        "1、您的年龄段：": rng.integers(1, 6, N_RESPONDENTS),
        "2、您的学历：": rng.integers(1, 5, N_RESPONDENTS),
    }
    return pd.DataFrame(leading_columns | questions | dict(zip(QUESTIONS, answers.T, strict=True)))


@pytest.fixture
def save_frame(tmp_path):
    def save(frame, name="answers.csv"):
        (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["answers.csv", "answers.xlsx"])
@pytest.mark.parametrize(
    "answers", [make_ratings(), to_labels(make_ratings(), FIVE_POINT_LABELS)], ids=["numbers", "words"]
)
def test_export_fits_only_items(save_frame, answers, name):
    analysis = analyze(save_frame(make_export(answers).assign(总分=make_ratings().sum(axis=1)), name))
    assert analysis.variables.tolist() == SHORT_NAMES
    np.testing.assert_array_equal(analysis.data, make_ratings())
    assert analysis.annotations.columns.tolist() == ["来源", "1、您的年龄段：", "2、您的学历：", "总分"]


def test_undo_options_reverse_each_decision(save_frame):
    path = save_frame(
        make_export(to_labels(make_ratings(), FIVE_POINT_LABELS)).assign(总分=make_ratings().sum(axis=1))
    )
    decisions = analyze(path).decisions.set_index("name")["undo"]
    for name in ("2、您的学历：", "总分"):
        assert name in analyze(path, **decisions[name]).variables
    assert decisions["Q1"].tolist() == [{"rename": False}, {"ratings": False}]
    assert analyze(path, rename=False).variables.tolist() == QUESTIONS
    assert QUESTIONS[0] in analyze(path, ratings=False, keep="*").annotations


@pytest.mark.parametrize(
    "labels",
    [
        "很不满意,不满意,一般,满意,很满意",
        "完全不符合,不太符合,不确定,比较符合,完全符合",
        "非常不滿意,不滿意,普通,滿意,非常滿意",
        "从不,偶尔,有时,经常,总是",
        "非常不同意,不同意,有点不同意,中立,有点同意,同意,非常同意",
        "非常不同意,比较不同意,有点不同意,一般,有点同意,比较同意,非常同意",
        "Strongly Disagree,Disagree,Neither agree nor disagree,Agree,Strongly Agree",
        "strongly disagree,disagree,somewhat disagree,neutral,somewhat agree,agree,strongly agree",
        "Never,Rarely,Sometimes,Often,Always",
    ],
)
def test_common_scales_are_recoded_in_all_formats(save_frame, labels):
    numbers = make_ratings(labels.count(",") + 1)
    frame = pd.DataFrame(to_labels(numbers, labels.split(",")), columns=list("abcdef"))
    for source in (frame, save_frame(frame), save_frame(frame, "answers.xlsx")):
        np.testing.assert_array_equal(analyze(source).data, numbers)


def test_five_and_seven_point_scales_are_recoded_separately():
    seven_point_labels = [*FIVE_POINT_LABELS[:2], "有点不同意", "一般", "有点同意", *FIVE_POINT_LABELS[3:]]
    frame = pd.DataFrame(
        np.hstack(
            [to_labels(make_ratings(), FIVE_POINT_LABELS), to_labels(make_ratings(7, 1), seven_point_labels)]
        )
    )
    np.testing.assert_array_equal(
        analyze(frame.add_prefix("v")).data, np.hstack([make_ratings(), make_ratings(7, 1)])
    )


def test_rating_among_measurements_is_fitted_only_on_request():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(N_RESPONDENTS, 3)), columns=list("abc"))
    frame["opinion"] = to_labels(make_ratings()[:, 0], FIVE_POINT_LABELS)
    assert "opinion" in analyze(frame).annotations
    for options in ({"ratings": True}, {"columns": ["a", "opinion"]}):
        np.testing.assert_array_equal(analyze(frame, **options).data["opinion"], make_ratings()[:, 0])


def test_answer_outside_scale_raises(save_frame):
    answers = to_labels(make_ratings(), FIVE_POINT_LABELS)
    answers[4, 1] = "同义"
    with pytest.raises(InputError, match=r"Row 6.*'Q2' holds '同义'"):
        analyze(save_frame(make_export(answers)))


def test_skipped_answer_is_missing_or_raises_question(save_frame):
    numbers, labels = make_ratings(), to_labels(make_ratings(), FIVE_POINT_LABELS)
    numbers[3, 2], labels[3, 2] = -3, "(跳过)"
    with pytest.raises(Question) as raised:
        analyze(save_frame(make_export(numbers)))
    assert raised.value.answers[0].options == {"missing_codes": [-3], "missing": "drop"}
    analysis = analyze(save_frame(make_export(labels)), missing="drop")
    np.testing.assert_array_equal(analysis.data, np.delete(make_ratings(), 3, axis=0))


def test_column_with_other_range_raises_question(save_frame):
    rng = np.random.default_rng(2)
    others = {
        "4、您用过哪些平台(甲)": rng.integers(0, 2, N_RESPONDENTS),
        "5、您每周用几次": rng.integers(1, 4, N_RESPONDENTS),
    }
    path = save_frame(make_export(make_ratings(), **others))
    with pytest.raises(Question, match="您每周用几次") as raised:
        analyze(path)
    excluded, included = (analyze(path, **answer.options) for answer in raised.value.answers)
    np.testing.assert_array_equal(excluded.data, make_ratings())
    assert len(included.variables) == 8


def test_item_mentioning_income_is_fitted():
    names = ["1、您的性别：", "2、我对目前的收入很满意", "education", "a", "b", "c"]
    assert analyze(pd.DataFrame(make_ratings(), columns=names)).variables.tolist() == names[1:]


def test_short_names_do_not_depend_on_selection(save_frame):
    path = save_frame(make_export(make_ratings()))
    assert analyze(path, exclude=[QUESTIONS[0], "Q3"]).variables.tolist() == ["Q2", "Q4", "Q5", "Q6"]
    assert analyze(path, columns="3、*").variables.tolist() == SHORT_NAMES


def test_item_codes_become_short_names(save_frame):
    codes = ["PU1", "PU2", "PU3", "TR1", "TR2", "TR3"]
    frame = pd.DataFrame(
        make_ratings(), columns=[f"{code}. How far do you agree with this statement?" for code in codes]
    )
    assert analyze(save_frame(frame)).variables.tolist() == codes


def test_frame_is_renamed_only_on_request():
    assert analyze(make_export(make_ratings())).variables.tolist() == QUESTIONS
    assert analyze(make_export(make_ratings()), rename=True).variables.tolist() == SHORT_NAMES


@pytest.mark.parametrize("stream", [False, True])
def test_new_rows_use_fitted_codebook(save_frame, tmp_path, stream):
    seven_point_labels = [*FIVE_POINT_LABELS[:2], "有点不同意", "一般", "有点同意", *FIVE_POINT_LABELS[3:]]
    frame = make_export(to_labels(make_ratings(7), seven_point_labels))
    analysis = analyze(save_frame(frame), 2, stream=stream)
    analysis.save(tmp_path / "model.npz")
    # Alone, this row could be on five points, and its columns are in another order.
    new = pd.DataFrame([["同意", "一般", "不同意", "非常同意", "同意", "一般"]], columns=QUESTIONS).iloc[
        :, ::-1
    ]
    z = ([6, 4, 2, 7, 6, 4] - make_ratings(7).mean(axis=0)) / make_ratings(7).std(axis=0, ddof=1)
    for rows in (new, save_frame(new, "new.csv"), new.iloc[0].to_dict()):
        np.testing.assert_allclose(load(tmp_path / "model.npz").project(rows).iloc[0], z @ analysis.axes)


def test_model_of_numeric_answers_projects_text_answers(save_frame):
    analysis = analyze(save_frame(make_export(make_ratings())))
    np.testing.assert_allclose(
        analysis.project(save_frame(make_export(to_labels(make_ratings(), FIVE_POINT_LABELS)), "new.csv")),
        analysis.scores,
    )
