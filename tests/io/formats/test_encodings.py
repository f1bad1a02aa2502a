import pandas as pd
import pytest

from eigenlens.io.options import ReadOptions
from eigenlens.io.read import read_table
from eigenlens.utils.errors import InputError

FRAME = pd.DataFrame({"place": ["AAAA", "BBBB"], "cccc": [1.0, 3.0], "d": [2.0, 5.0]})


@pytest.mark.parametrize(
    ("encoding", "encoded_name", "expected"),
    [
        ("big5", "恒裏€".encode("cp950"), "恒裏€"),
        ("gb2312", "镕堃·".encode("gbk"), "镕堃·"),
        ("gbk", "䶮".encode("gb18030"), "䶮"),
        ("gbk", "个亐".encode("gbk") + b"\x80", "个亐€"),
    ],
)
def test_encoding_name_resolves_to_windows_superset(read_content, encoding, encoded_name, expected):
    assert read_content(encoded_name + b",b\n1,2\n3,5\n", encoding=encoding).variables[0] == expected


def test_windows_big5_is_detected(read_content):
    table = read_content("地區,人口,消費水準\n恒春‧墾丁,1,2\n臺北市,3,5\n".encode("cp950"))
    assert list(table.samples) == ["恒春‧墾丁", "臺北市"]
    assert "read as big5" in table.notes[0]


def insert_legacy_text(path, codec):
    content = path.read_bytes()
    for placeholder, text in {b"AAAA": "恒春", b"BBBB": "台北", b"cccc": "收入"}.items():
        content = content.replace(placeholder, text.encode(codec))
    path.write_bytes(content)


@pytest.mark.parametrize(("encoding", "codec"), [("gbk", "gbk"), ("big5", "cp950")])
@pytest.mark.parametrize("version", [114, 117, 118, "sav"])
def test_spss_and_stata_accept_legacy_encoding(tmp_path, version, encoding, codec):
    path = tmp_path / ("a.sav" if version == "sav" else "a.dta")
    if version == "sav":
        pytest.importorskip("pyreadstat").write_sav(FRAME, str(path))
    else:
        FRAME.to_stata(path, write_index=False, version=version)
    assert read_table(path).notes == []
    insert_legacy_text(path, codec)
    table = read_table(path, ReadOptions(encoding=encoding))
    assert (list(table.samples), list(table.variables)) == (["恒春", "台北"], ["收入", "d"])
    assert (table.values.tolist(), table.notes) == ([[1, 2], [3, 5]], [])
    if version == "sav":
        with pytest.raises(InputError, match=r"encoding.* gbk"):
            read_table(path)
    elif version < 118:
        assert "{@encoding}" in read_table(path).notes[0].remedy.template
    with pytest.raises(InputError, match="separator=','"):
        read_table(path, ReadOptions(separator=","))
