import re


def test_findings_start_with_mislabelled_samples_and_scores(tab):
    tab.send_change(example="samples")
    page = tab.send_change(view="findings")
    positions = [page.index(phrase) for phrase in ("mislabelled", "coloured by", "accounts for")]
    assert positions == sorted(positions)
    assert page.count("mislabelled") == 2
    block_index = re.search(r"<img[^>]*block=(\d+)", page)[1]
    response = tab.send_request("GET", "/download", {"block": block_index, "format": "svg"})
    assert "<svg" in response.text
