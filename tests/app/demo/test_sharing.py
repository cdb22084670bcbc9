from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

from ghostviewer.app.demo.sharing import ShareDialog
from ghostviewer.app.panels.table import PANELS
from ghostviewer.simulation import moving_scene, simulate
from ghostviewer.workflows.presenting import video
from ghostviewer.workflows.session.documents import Document
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import choose, click, settle, take_error


def dialog_for(window, subject, kind="PNG"):
    window.run("share.picture")
    dialog = next(each for each in window.findChildren(ShareDialog) if each.isVisible())
    choose(dialog.subject, subject)
    choose(dialog.kind, kind)
    dialog.width_px.setValue(900)
    dialog.height_px.setValue(700)
    return dialog


def test_every_panel_is_saved_at_the_chosen_size(window, tmp_path, pick_file):
    window.state.selected.set(Pixel(24, 20))
    for name, info in PANELS.items():
        panel = window.show_panel(name)
        settle(window)
        size, path = panel.size(), pick_file(tmp_path / f"{name}.png")
        click(dialog_for(window, info.title).save_button)
        settle(window)
        with Image.open(path) as picture:
            assert picture.size == (900, 700)
            assert np.asarray(picture.convert("L"))[:600].std() > 1, name
        assert panel.size() == size


def test_a_plot_is_vectors_with_its_words(window, tmp_path, pick_file):
    path = pick_file(tmp_path / "plot.svg")
    click(dialog_for(window, "Histogram: plot", "SVG").save_button)
    settle(window)
    drawing = ElementTree.parse(path).getroot()
    tags = [element.tag.split("}")[1] for element in drawing.iter()]
    assert "path" in tags
    assert "image" not in tags
    assert {"Measured", "Simulated data"} <= {text.strip() for text in drawing.itertext()}
    assert not any("Measured" in "".join(group.itertext()) for group in drawing.iterfind(".//*[@clip-path]"))


def test_the_clipboard_takes_either_kind(window):
    click(dialog_for(window, "Cloud").copy_button)
    assert QApplication.clipboard().image().size().toTuple() == (900, 700)
    click(dialog_for(window, "Histogram: plot", "SVG").copy_button)
    assert b"<svg" in QApplication.clipboard().mimeData().data("image/svg+xml").data()
    QApplication.clipboard().clear()


def test_a_wrong_extension_is_refused(window, tmp_path, pick_file):
    path = pick_file(tmp_path / "a.jpg")
    click(dialog_for(window, "Maps").save_button)
    assert "must end in .png" in take_error(window)
    assert not path.exists()


def test_the_report_has_the_pins_and_the_notes(window, tmp_path, pick_file):
    window.state.toggle_pin(Pixel(24, 20))
    window.state.notes.set("Seen <b>twice</b>")
    path = pick_file(tmp_path / "a.html")
    window.run("share.report")
    settle(window)
    assert "Row 24, column 20" in path.read_text()
    assert "Seen &lt;b&gt;twice" in path.read_text()


def test_a_stale_result_is_not_shared(window):
    window.state.change_settings(method="raw")
    window.run("share.orbit")
    assert "not up to date" in take_error(window)


@pytest.mark.parametrize(("command", "pictures"), [("share.orbit", 3), ("share.sequence", 2)])
def test_videos(window, tmp_path, pick_file, monkeypatch, command, pictures):
    monkeypatch.setattr(video, "ORBIT_PICTURES", 3)
    window.state.open(Document(simulate(moving_scene("child", 2))))
    settle(window)
    path = pick_file(tmp_path / "a.mp4")
    window.run(command)
    settle(window)
    with av.open(str(path)) as file:
        assert len(list(file.decode(video=0))) == pictures
