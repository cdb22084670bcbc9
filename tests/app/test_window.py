def test_opens(window):
    assert "points" in window.status_bar.summary.text()
