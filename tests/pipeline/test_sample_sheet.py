import numpy as np
import pandas as pd
import pytest

from eigenlens import analyze
from eigenlens.pipeline.sample_sheet import join_sample_sheet
from eigenlens.utils.errors import InputError

SAMPLES = pd.Index(["ctrl_1", "ctrl_2", "drug_1"])


def make_sheet(*labels):
    return pd.DataFrame({"dose": range(len(labels))}, list(labels))


def test_rows_are_joined_by_label_in_any_order():
    joined, notes = join_sample_sheet(SAMPLES, make_sheet("drug_1", "ctrl_1", " ctrl_2"))
    assert joined["dose"].to_dict() == {"ctrl_1": 1, "ctrl_2": 2, "drug_1": 0}
    assert notes == []


def test_numeric_and_duplicate_labels_match_text_labels():
    assert join_sample_sheet(pd.Index([2.0, 1.0, 2.0]), make_sheet("1", "2"))[0]["dose"].tolist() == [1, 0, 1]


def test_label_column_is_detected():
    table = pd.DataFrame({"dose": [5, 6, 7], "name": SAMPLES[::-1]})
    assert join_sample_sheet(SAMPLES, table)[0].to_dict("list") == {"dose": [7, 6, 5]}


def test_unmatched_labels_are_listed_with_candidates():
    joined, notes = join_sample_sheet(SAMPLES, make_sheet("ctrl_1", "ctrl_2", "Drug-1"))
    assert joined["dose"].isna().tolist() == [False, False, True]
    assert "drug_1 (nearest in the sheet: Drug-1)" in notes[0]
    assert "Drug-1" in notes[1]


def test_unmatched_or_conflicting_sheet_is_rejected():
    with pytest.raises(InputError, match="nearest in the sheet: ctrl1"):
        join_sample_sheet(SAMPLES, make_sheet("ctrl1", "x"))
    with pytest.raises(InputError, match="disagree for ctrl_1"):
        join_sample_sheet(SAMPLES, make_sheet("ctrl_1", "ctrl_1"))


def test_sheet_from_same_frame_reports_no_mismatch_for_dropped_rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 3))).assign(species=list("aabbaabb"))
    frame.iloc[2, 0] = np.nan
    analysis = analyze(frame[[0, 1, 2]], annotations=frame[["species"]], missing="drop")
    assert "".join(analysis.annotations["species"]) == "aabaabb"
    assert not any("sheet" in note for note in analysis.notes)


@pytest.mark.parametrize(
    "pattern", ["/out/{}.sorted.bam", "{}Aligned.out.bam", "C:\\runs\\{}\\accepted_hits.bam", "{}_L001.cram"]
)
def test_alignment_file_names_match_sheet_labels(pattern):
    names = ["S1", "S10", "S1_b", "S2"]
    data = pd.DataFrame(
        np.random.default_rng(0).normal(size=(4, 3)), [pattern.format(name) for name in names]
    )
    analysis = analyze(data, annotations=make_sheet(*names[::-1]))
    assert analysis.annotations["dose"].to_dict() == {"S1": 3, "S10": 2, "S1_b": 1, "S2": 0}


@pytest.mark.parametrize("is_csv", [False, True])
def test_sheet_rows_without_label_are_ignored(tmp_path, is_csv):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc"))
    labels = pd.Index([*range(39, -1, -1), np.nan, np.nan], name="id")
    sheet = pd.DataFrame({"g": list("xy") * 21}, labels)
    if is_csv:
        sheet.to_csv(tmp_path / "sheet.csv", float_format="%g")
    analysis = analyze(frame, annotations=tmp_path / "sheet.csv" if is_csv else sheet)
    assert analysis.annotations["g"].tolist() == list("yx") * 20
    assert not any("sample sheet" in note for note in analysis.notes)
