import errno


def test_full_disk_is_reported_as_file_error(tab, examples, monkeypatch):
    def raise_disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    tab.upload_file(examples / "credit.csv")
    monkeypatch.setattr("pathlib.Path.write_bytes", raise_disk_full)
    error = tab.send_request("GET", "/download", {"kind": "scores_in_excel"}).json()["error"]
    assert "disk space" in error
    assert "scores.xlsx" in error
