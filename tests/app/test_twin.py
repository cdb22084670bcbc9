"""A capture stands for the truth only if it is the same scene, with its reflectors covered."""

import pytest

from ghostviewer.app.session.engine import Engine, Request
from ghostviewer.core.model.settings import Settings
from ghostviewer.simulation import named_scene, simulate
from ghostviewer.workflows.session.documents import Document, OpenGsf, twin_reference


def problem(capture, twin, rig, method="joint"):
    document = Document(capture)
    reference = twin_reference(Document(twin), document)
    request = Request(document, 0, OpenGsf(rig.gsf, ""), Settings(method=method), reference)
    return Engine().run(request, lambda *_: None).compared.problem


@pytest.mark.parametrize(("name", "method"), [("roadworks", "raw"), ("stop_sign", "joint"), ("street", "published")])
def test_only_a_covered_scene_is_a_twin(rig, name, method):
    capture, covered = simulate(name, rig), simulate(named_scene(name).covered(), rig)
    assert problem(capture, covered, rig, method) == ""
    assert "still show reflectors" in problem(capture, capture, rig, method)


def test_another_scene_is_no_twin(capture, rig):
    assert "another scene" in problem(capture, simulate(named_scene("street").covered(), rig), rig)
