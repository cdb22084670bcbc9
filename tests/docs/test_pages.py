import re

import ghostviewer as gv
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.io.inputs.format_table import CAPTURE_EXTENSIONS
from ghostviewer.io.outputs.points import SURFACES, tables_of_points
from ghostviewer.io.outputs.records import every_array, range_maps
from ghostviewer.io.outputs.writers import RESULT_EXTENSIONS
from tests.docs import props
from tests.docs.pages import PAGES, text_of
from tests.docs.reference import current_page


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    linked = {}
    for page, path in PAGES.items():
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", text_of(page))
        linked[page] = {(path.parent / target).resolve() for target in targets}
    assert [path for paths in linked.values() for path in paths if not path.exists()] == []
    assert {path.resolve() for page, path in PAGES.items() if page != "README.md"} <= linked["README.md"]


def test_the_formats_page_names_every_format_field_and_code():
    text, choices = text_of("formats.md"), gv.ExportChoices()
    result = gv.Corrector(props.RIG.sensor, props.RIG.gsf).correct(props.cube())
    fields = [*every_array(result, choices), *range_maps(result, choices)]
    fields += tables_of_points(result, choices)[SURFACES].dtype.names
    assert [name for name in (*CAPTURE_EXTENSIONS, *RESULT_EXTENSIONS, *fields) if f"`{name}`" not in text] == []
    for status, verdict in zip(STATUS_CATEGORIES, VERDICT_CATEGORIES, strict=False):
        assert f"| {status.code} | {status.title} | {verdict.title} |" in text


def test_the_reference_is_current():
    assert text_of("reference.md") == current_page(), "run: python -m tests.docs.reference"
