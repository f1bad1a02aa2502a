"""A table with only categorical columns, in every tab."""

from eigenlens.app.views import VIEW_TITLES

ROWS = [f"r{index},{'ab'[index % 2]},{'xyz'[index % 3]},{'pq'[index % 6 < 2]}" for index in range(30)]


def test_mixed_option_fits_categorical_table(tab):
    page = tab.upload_file("answers.csv", "\n".join(["who,first,second,third", *ROWS]).encode())
    assert "Fit the categories" in page
    tab.send_change(options={"mixed": True})
    pages = {view: tab.send_change(view=view) for view in VIEW_TITLES}
    assert "second=x" in pages["loadings"]
    assert "Not available when categories are fitted" in pages["weights"]
    assert "Squared loadings" in tab.send_change(view="loadings")
