"""The point cloud, with a second one beside it during a comparison."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.shown import Shown
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import STRETCH, Choice, menu_button, row, tool_button
from ghostviewer.app.widgets.cloud.guides import frustum, range_grid
from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.app.widgets.cloud.view import CloudMarks, CloudView, ruler_text
from ghostviewer.app.widgets.menus import add_choices, add_submenu, add_toggle, echo_titles, layer_choices
from ghostviewer.app.widgets.painting import SOURCE_COLOUR
from ghostviewer.app.widgets.theme import PIN_COLOURS
from ghostviewer.core.analysis.regions import ignored_pixels
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.result import Result, Verdict
from ghostviewer.display.camera import VIEW_ANGLES_DEG, camera_showing
from ghostviewer.display.cloud import cloud_of, cloud_of_ranges
from ghostviewer.display.drawing import Look
from ghostviewer.display.highlights import OBJECT_COLOUR, Tag, with_object_lit, with_regions, with_sources_lit
from ghostviewer.display.layers import VERDICT_CATEGORIES
from ghostviewer.display.overlays import with_clear_fan, with_corridor, with_obstacles
from ghostviewer.display.points import Box, Cloud
from ghostviewer.workflows.session.view_state import Pixel

_AFTER_THE_MAPS_MS = 6
_FEW_PIXELS, _ZONE_DOT_PX = 256, 8  # So few are drawn as large dots: their patches would hide each other.
_SECTION_SHARES = (0.5, 99.5)  # A new section box holds these percentiles of the points, so that it starts in view.
_TOGGLES = {
    "solid": "Solid surfaces",
    "shaded": "Depth shading",
    "blinded": "Blinded zones",
    "clear": "Known-clear fan",
    "grid": "Range grid",
    "frustum": "Sensor frustum",
}


class CloudPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.view, self.other_view = CloudView(), CloudView()
        self.view.setAccessibleName("Point cloud")
        self.other_view.hide()
        self.other_view.shows_legend = False
        self.setLayout(row(self.other_view, self.view, spacing=3))
        self._result: Result | None = None
        """The one that the clouds were built from, which may lag behind the state's."""
        self._whole: Cloud | None = None
        self._whole_other: Cloud | None = None
        self._built_for: object = None
        self._plain: Cloud | None = None
        """Cut to the section box, with nothing lit."""
        self._other: Cloud | None = None
        self._region_tags: tuple[Tag, ...] = ()
        self._lit_marks = CloudMarks()
        """The tags and boxes that go with what is lit."""
        self._lit: tuple[object, ...] = ()
        self._guides_for: object = None

        self.stage = Choice({"before": "Before", "after": "After"}, "The cloud before or after the correction (B).")
        ghosts = {mode: f"Ghosts {mode}" for mode in ("shown", "highlighted", "hidden")}
        self.ghosts = Choice(ghosts, "How ghosts are drawn; after the correction, as a faint trace at most (G).")
        self.stage.chosen.connect(lambda stage: self._restyle(stage=stage))
        self.ghosts.chosen.connect(lambda mode: self._restyle(ghosts=mode))
        views, self.view_menu = menu_button("View", "Look from the front, the top or the side.")
        for name in VIEW_ANGLES_DEG:
            self.view_menu.addAction(name.capitalize(), partial(self.look_from, name))
        options, self.menu = menu_button("Options", "Colour, echoes, point size and guides.", icon="options")
        self.menu.aboutToShow.connect(self._fill_menu)
        self.ruler_button = tool_button(
            "Ruler", "Click two points to measure between them (M).", self._toggle_ruler, icon="ruler", checkable=True
        )
        section_tip = "Show only what lies inside a box. Drag its handles."
        self.section_button = tool_button("Section box", section_tip, self._toggle_section, icon="box", checkable=True)
        self.controls = [self.stage, self.ghosts, STRETCH, views, self.section_button, self.ruler_button, options]

        for view in (self.view, self.other_view):
            view.camera_changed.connect(state.camera.set)
            view.section_changed.connect(lambda box: self._restyle(section=box))
            view.clicked.connect(lambda index, view=view: self._click(view, index))
            view.pin_requested.connect(lambda index, view=view: state.toggle_pin(self._pixel_of(view, index)))
        self._redraw_timer.setInterval(_AFTER_THE_MAPS_MS)
        state.document.changed.connect(self._let_go)
        self.follow(self._build, state.shown, state.cloud_style, state.regions, state.compare_mode)
        state.tool.changed.connect(lambda: state.ruler.set(()))
        self.follow(self._show_camera, state.camera)
        self.follow(self._show_marks, state.pins, state.tool, state.ruler, inspector.finding, inspector.ranking)
        self.follow(self._light_anew, state.corridor_check, state.selected_echoes)
        self.follow(self._show_message, state.stale, state.loading.progress, state.preview.queue.progress)

    def look_from(self, view: str) -> None:
        if self._plain:
            self.state.camera.set(camera_showing(self._plain.points_m[self._plain.pixels >= 0], view))

    def _let_go(self) -> None:
        """Out of view, this panel would keep the last capture's cube in memory."""
        self._built_for = None

    def _build(self) -> None:
        shown, style = self.state.shown.value, self.state.cloud_style.value
        self.stage.show_value(style.stage)
        self.ghosts.show_value(style.ghosts)
        self.section_button.setChecked(style.section is not None)
        if self.state.result and not renderer.prepared:
            again = partial(self.redraw_soon, self._build)
            self.state.analysis.submit("Drawing", lambda _: renderer.prepare(), lambda _: again(), on_cancel=again)
            return
        # Dragging the section box only cuts the same cloud anew.
        wanted = shown, replace(style, section=None), self.state.regions.value
        if wanted != self._built_for:
            self._built_for = wanted
            self._build_whole(shown)
        self._plain, self._other = (
            cloud.part(style.section.holds(cloud.points_m)) if cloud and style.section else cloud
            for cloud in (self._whole, self._whole_other)
        )
        few = self._result is not None and self._result.status.size < _FEW_PIXELS
        for view in (self.view, self.other_view):
            view.look = Look(style.point_size_px + _ZONE_DOT_PX * few, style.solid and not few, style.shaded)
            view.section = style.section
        self._lit = ()
        self._show_camera()
        self._show_marks()
        self._show_message()

    def _build_whole(self, shown: Shown | None) -> None:
        style, regions = self.state.cloud_style.value, self.state.regions.value
        self._result, self._whole, self._whole_other = self.state.result, None, None
        if shown and (result := shown.result) and result.sensor.lens:
            ignored = ignored_pixels(regions, *result.status.shape)
            cloud = cloud_of(result, style, truth=shown.frame.truth, ignored=ignored)
            self._show_guides(shown, cloud, result.sensor.rays)
            self._whole_other = self._compared_cloud(shown, cloud, ignored)
            cloud, self._region_tags = with_regions(cloud, result, regions)
            self._whole = with_clear_fan(cloud, result) if style.clear else cloud

    def _compared_cloud(self, shown: Shown, ours: Cloud, ignored: Mask) -> Cloud | None:
        compared, sensor = shown.compared, shown.document.capture.sensor
        if compared is None or compared.range_m is None:
            return None
        if compared.result and compared.result.sensor.lens:
            style, truth = self.state.cloud_style.value, shown.frame.truth
            cloud = cloud_of(compared.result, style, truth=truth, ignored=ignored, levels=ours.scale.levels)
            return with_clear_fan(cloud, compared.result) if style.clear else cloud
        return cloud_of_ranges(np.where(ignored, np.nan, compared.range_m), sensor.rays, ours.scale)

    def _show_guides(self, shown: Shown, cloud: Cloud, rays: Floats) -> None:
        style = self.state.cloud_style.value
        wanted = shown.document, style.grid, style.frustum
        if wanted != self._guides_for and len(cloud.points_m):
            self._guides_for = wanted
            makers = [make for make, on in ((range_grid, style.grid), (frustum, style.frustum)) if on]
            self.view.guides = self.other_view.guides = tuple(make(cloud.points_m, rays) for make in makers)

    def _show_camera(self) -> None:
        # Until it is rebuilt, the cloud may still be that of the last capture.
        is_current = self._result is self.state.result
        if self.state.camera.value is None and is_current and self._plain and len(self._plain.points_m):
            self.look_from("oblique")
        if camera := self.state.camera.value:
            self.view.show_camera(camera)
            self.other_view.show_camera(camera)

    def _show_message(self) -> None:
        if self._plain is None:
            lacks_lens = "The sensor's description lacks a lens (fx, fy, cx, cy), so ranges cannot become points."
            progress, result = self.state.preview.queue.progress.value, self.state.result
            waiting = f"{progress.text}…" if progress else self.waiting_message()
            self.view.show_cloud(None, lacks_lens if result and not result.sensor.lens else waiting)
            self.other_view.hide()

    def _light_anew(self) -> None:
        self._lit = ()
        self._show_marks()

    def _show_marks(self) -> None:
        state, result, finding = self.state, self._result, self.inspector.current_finding
        self.ruler_button.setChecked(state.tool.value == "ruler")
        if self._plain is None or result is None or result is not state.result:
            return
        sources = finding.lit_sources if finding else ()
        lit = self._plain, self.inspector.selected_effect, *(source for source, _ in sources)
        if lit != self._lit:
            self._lit = lit
            self._show_clouds(self._lit_up(self._plain, result))
        selected = state.selected.value
        if selected and finding and finding.echo:
            selected = replace(selected, echo=finding.echo.slot)
        pins = zip((self._point_of(pin) for pin in state.pins.value), PIN_COLOURS, strict=False)
        marks = CloudMarks(
            self._point_of(selected) if selected else None,
            tuple((point, colour) for point, colour in pins if point is not None),
            tuple((result.sensor.rays[source.row, source.col] * source.range_m, text) for source, text in sources),
            self.ruler,
            self._region_tags + self._lit_marks.tags,
            self._lit_marks.boxes,
        )
        self.view.show_marks(marks)
        self.other_view.show_marks(replace(marks, sources=(), tags=(), boxes=()))

    def _show_clouds(self, cloud: Cloud) -> None:
        shown, wiping = self.state.shown.value, self.state.compare_mode.value == "wipe"
        titles = shown.compared.reference.title if shown and shown.compared else "", "This result"
        if self._other and wiping:
            self.view.show_wipe(self._other, cloud, titles)
        else:
            self.view.show_cloud(cloud)
        self.other_view.show_cloud(self._other)
        self.other_view.setVisible(bool(self._other) and not wiping)
        self.other_view.title, self.view.title = titles if self._other else ("", "")

    def _lit_up(self, cloud: Cloud, result: Result) -> Cloud:
        """With the selected echo's sources, the selected object and the corridor."""
        finding, effect = self.inspector.current_finding, self.inspector.selected_effect
        if finding and finding.lit_sources:
            members = np.concatenate([source.members for source, _ in finding.lit_sources])
            ghosts = effect.ghosts if effect and effect.ghost_count else None
            cloud = with_sources_lit(cloud, result, members, ghosts, SOURCE_COLOUR)
        echoes, track, marks = self.state.selected_echoes.value, self.inspector.follower.track, CloudMarks()
        if track and echoes is not None and echoes.shape == result.echo_verdict.shape:
            cloud, box = with_object_lit(cloud, result, echoes)
            if box:
                tag = box.corners_m[:, 0].mean((0, 1)), track.name, OBJECT_COLOUR
                marks = CloudMarks(tags=(tag,), boxes=(box,))
        if check := self.state.corridor_check.value:
            cloud, tags = with_obstacles(with_corridor(cloud, check), check)
            marks = replace(marks, tags=marks.tags + tags)
        self._lit_marks = marks
        return cloud

    def _point_of(self, pixel: Pixel) -> Floats | None:
        cloud, result = self._plain, self._result
        if cloud is None or result is None:
            return None
        here = np.flatnonzero(cloud.pixels == pixel.row * result.sensor.cols + pixel.col)
        if pixel.echo is not None and pixel.echo not in cloud.slots[here]:  # The echo itself is not drawn.
            range_m = result.echo_range_m[pixel.row, pixel.col, pixel.echo : pixel.echo + 1]
            return result.sensor.rays[pixel.row, pixel.col] * range_m if range_m.size else None
        return cloud.points_m[here[(cloud.slots[here] == pixel.echo).argmax()]] if here.size else None

    def _pixel_of(self, view: CloudView, index: int) -> Pixel:
        assert view.cloud
        assert self._result
        slot = int(view.cloud.slots[index]) if view is self.view else -1
        row, col = divmod(int(view.cloud.pixels[index]), self._result.sensor.cols)
        return Pixel(row, col, slot if slot >= 0 else None)

    def _click(self, view: CloudView, index: int) -> None:
        if self.state.tool.value != "ruler":
            return self.state.selected.set(self._pixel_of(view, index))
        assert view.cloud
        ends = self.state.ruler.value
        self.state.ruler.set((*ends[: len(ends) % 2], tuple(view.cloud.points_m[index].tolist())))
        self.state.said.emit(f"Distance: {ruler_text(self.ruler)}" if len(self.ruler) == 2 else "Click a second point.")
        self._show_marks()

    @property
    def ruler(self) -> tuple[Floats, ...]:
        return tuple(map(np.array, self.state.ruler.value))

    def _toggle_ruler(self) -> None:
        self.state.command_requested.emit("tool.ruler")

    def _toggle_section(self) -> None:
        box = None
        if self.state.cloud_style.value.section is None and self._whole and len(self._whole.points_m):
            box = Box.around(np.percentile(self._whole.points_m, _SECTION_SHARES, axis=0), margin_m=0.02)
        self.section_button.setChecked(box is not None)
        self._restyle(section=box)

    def _restyle(self, **values: Any) -> None:
        self.state.cloud_style.set(replace(self.state.cloud_style.value, **values))

    def _fill_menu(self) -> None:
        menu, style = self.menu, self.state.cloud_style.value
        menu.clear()
        layer_choices(add_submenu(menu, "Colour by"), self.state, style.layer, lambda name: self._restyle(layer=name))
        echoes = {"all": "All echoes"} | echo_titles(self.state.settings.value.echoes)
        del echoes["brightest"]
        add_choices(menu, echoes, style.echoes, lambda choice: self._restyle(echoes=choice), submenu="Echoes")
        verdicts = add_submenu(menu, "Verdicts")
        for category in VERDICT_CATEGORIES[1:]:
            if category.code != Verdict.GHOST:
                flipped = tuple(sorted(map(int, {*style.hidden_verdicts} ^ {category.code})))
                shown = category.code not in style.hidden_verdicts
                add_toggle(verdicts, category.title, shown, partial(self._hide_verdicts, flipped))
        sizes = {size: str(size) for size in (1, 2, 3, 4, 6, 8)}
        add_choices(menu, sizes, style.point_size_px, lambda px: self._restyle(point_size_px=px), submenu="Point size")
        menu.addSeparator()
        for name, title in _TOGGLES.items():
            add_toggle(menu, title, getattr(style, name), partial(self._switch, name))

    def _switch(self, name: str, on: bool) -> None:
        self._restyle(**{name: on})

    def _hide_verdicts(self, hidden: tuple[int, ...], _: bool) -> None:
        self._restyle(hidden_verdicts=hidden)
