"""Every command, declared once for the menus, the toolbar, the keys and the help sheet."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ghostviewer.app.panels.table import PANELS
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.theme import THEME_NAMES
from ghostviewer.display.camera import VIEW_ANGLES_DEG

Condition = Callable[[AppState], object]


@dataclass(frozen=True)
class Command:
    name: str
    title: str
    function: str
    """As module:function, under ghostviewer.app. It is imported on first use, and called with the `Context`."""
    key: str = ""
    needs: Condition | None = None
    """It is disabled unless this holds."""
    icon: str = ""
    arguments: tuple[Any, ...] = ()
    checked: Condition | None = None

    @property
    def module(self) -> str:
        return "ghostviewer.app." + self.function.partition(":")[0]

    def resolve(self) -> Callable[..., object]:
        function: Callable[..., object] = resolve_name(f"ghostviewer.app.{self.function}")
        return function


def has_capture(state: AppState) -> bool:
    return state.capture is not None


def has_result(state: AppState) -> bool:
    return state.result is not None


def has_frames(state: AppState) -> bool:
    return len(state.capture or ()) > 1


def is_live(state: AppState) -> bool:
    return state.live.value is not None


def has_live_frames(state: AppState) -> bool:
    return bool(state.live.value and state.live.value.on_show)


def has_chosen_gsf(state: AppState) -> bool:
    return state.gsf.value is not None and not state.gsf.value.with_capture


def _theme(name: str) -> Command:
    title = "Follow the system" if name == "system" else name.capitalize()
    return Command(
        f"theme.{name}", title, "commands.viewing:set_theme", arguments=(name,), checked=lambda s: s.theme.value == name
    )


def _tool(name: str, title: str, key: str) -> Command:
    return Command(
        f"tool.{name}",
        title,
        "commands.viewing:toggle_tool",
        key,
        has_capture,
        "",
        (name,),
        lambda s: s.tool.value == name,
    )


RECENT_FILES = "Open &recent"
Entry = Command | dict[str, "list[Entry]"] | None
"""None is a separator, and a dict holds submenus."""

MENUS: dict[str, list[Entry]] = {
    "&File": [
        Command("open", "&Open…", "commands.opening:choose_capture", "Ctrl+O", icon="open"),
        Command("open.folder", "Open a &folder of frames…", "commands.opening:choose_folder", "Ctrl+Shift+O"),
        Command("import", "&Import…", "commands.importing:choose_and_import", "Ctrl+I"),
        {RECENT_FILES: []},
        Command("open.sample", "Open the sa&mple", "commands.opening:open_sample"),
        Command("start", "S&tart screen", "demo.start:show_start_screen", "Alt+Home", icon="home"),
        None,
        Command("workspace.open", "Open a &workspace or a case…", "commands.workspaces:choose_workspace"),
        Command("workspace.save", "&Save the workspace…", "commands.workspaces:save", "Ctrl+S", has_capture),
        Command("case.save", "Save a c&ase, in one file…", "commands.cases:choose_case", needs=has_capture),
        None,
        Command("export", "&Export points or ranges…", "exporting.dialog:export", "Ctrl+E", has_result),
        Command("objects.save", "Save the o&bjects as CSV…", "commands.drives:save_objects", needs=has_result),
        Command("capture.save", "Save as a &capture file…", "exporting.dialog:save_as_capture", needs=has_capture),
        None,
        Command("quit", "&Quit", "commands.viewing:quit_app", "Ctrl+Q"),
    ],
    "&Edit": [
        Command("undo", "&Undo", "commands.editing:undo", "Ctrl+Z", lambda state: state.settings.can_undo, "undo"),
        Command(
            "redo", "&Redo", "commands.editing:redo", "Ctrl+Shift+Z", lambda state: state.settings.can_redo, "redo"
        ),
        Command("reset", "Reset the &parameters", "commands.editing:reset_settings", "Ctrl+R"),
        Command("correct", "Correct &again", "commands.editing:correct_again", "F5", has_capture),
        None,
        Command("copy.command", "Copy as &command", "commands.copying:copy_command", "Ctrl+Shift+C", has_result),
        Command(
            "histogram.copy",
            "Copy the &histogram as CSV",
            "commands.copying:copy_histogram",
            "Ctrl+Shift+H",
            has_capture,
        ),
        Command("histogram.save", "&Save the histogram as CSV…", "commands.copying:save_histogram", needs=has_capture),
        None,
        Command("pin", "Pin or unpin the pi&xel", "commands.editing:toggle_pin", "P", has_capture),
        Command("unpin", "U&npin all", "commands.editing:unpin_all", "Shift+P", lambda state: state.pins.value),
        Command("deselect", "Clear the se&lection", "commands.editing:deselect", "Esc"),
    ],
    "&Sensor": [
        Command("fit.details", "&Model fit…", "commands.model_fit:show_model_fit", needs=has_result),
        Command("sensor.edit", "&Describe the sensor…", "commands.importing:edit_sensor", "Ctrl+D", has_capture),
        None,
        Command("gsf.open", "&Open a GSF…", "commands.opening:choose_gsf", "Ctrl+G"),
        Command(
            "gsf.parametric", "&Parametric GSF…", "commands.parametric_dialog:ask_parametric_gsf", needs=has_capture
        ),
        Command("gsf.close", "&Close the GSF", "commands.opening:close_gsf", needs=has_chosen_gsf),
        None,
        Command("calibrate", "Ca&librate…", "calibration.window:calibrate", "Ctrl+K"),
        Command(
            "calibrate.scenes", "&Fit the GSF to this capture", "calibration.window:from_scenes", needs=has_capture
        ),
    ],
    "&Live": [
        Command("live.serial", "Connect a &board…", "commands.live:choose_port"),
        Command("live.folder", "&Watch a folder…", "commands.live:choose_folder"),
        Command("live.simulated", "Run the si&mulator", "commands.live:simulate"),
        None,
        Command("live.pause", "&Pause or go live", "commands.live:toggle_pause", "F6", has_live_frames),
        Command("live.freeze", "&Freeze this frame as the reference", "commands.live:freeze", "F7", has_live_frames),
        Command("live.record", "&Record, or stop recording…", "commands.live:toggle_recording", "F8", is_live),
        Command("live.calibrate", "&Calibrate with a flashlight…", "commands.live:calibrate"),
        None,
        Command("live.stop", "&Stop", "commands.live:stop", needs=is_live),
    ],
    "&View": [
        {
            "&Panels": [
                Command(
                    f"show.{each.name}", each.title, "commands.viewing:show_panel", each.key, arguments=(each.name,)
                )
                for each in PANELS.values()
            ]
        },
        Command("layout.reset", "Reset the &layout", "commands.viewing:reset_layout"),
        {"&Theme": [_theme(name) for name in THEME_NAMES]},
        None,
        Command("cloud.stage", "&Before or after", "commands.viewing:swap_stage", "B", has_result),
        Command(
            "cloud.ghosts", "&Ghosts: shown, highlighted or hidden", "commands.viewing:cycle_ghosts", "G", has_result
        ),
        {
            "&Camera": [
                Command(
                    f"look.{name}",
                    f"{name.capitalize()} view",
                    "commands.viewing:look",
                    str(number),
                    has_result,
                    "",
                    (name,),
                )
                for number, name in enumerate(VIEW_ANGLES_DEG)
            ]
        },
        Command("fit", "&Fit the maps and the cloud", "commands.viewing:fit", "F", has_capture),
        Command(
            "histogram.log",
            "Logarithmic &histogram",
            "commands.viewing:toggle_log",
            "L",
            checked=lambda s: s.histogram_style.value.log,
        ),
        None,
        _tool("region", "Draw a &region", "R"),
        _tool("polygon", "Draw a pol&ygon", "Shift+R"),
        _tool("ruler", "&Measure in the cloud", "M"),
        None,
        Command("frame.play", "Pl&ay or pause", "commands.viewing:toggle_playing", "Space", has_frames),
        Command("frame.previous", "Pre&vious frame", "commands.viewing:step_frame", ",", has_frames, arguments=(-1,)),
        Command("frame.next", "&Next frame", "commands.viewing:step_frame", ".", has_frames, arguments=(1,)),
        Command("frame.worst", "Next &worst frame", "commands.drives:next_worst", "W", has_frames),
        Command(
            "corridor",
            "&Driving corridor",
            "commands.drives:toggle_corridor",
            "C",
            has_capture,
            checked=lambda s: s.corridor.value,
        ),
    ],
    "&Demo": [
        Command("present", "&Present", "demo.presenting:present", "F11", icon="play"),
        Command("sandbox", "&Sandbox", "demo.sandbox:show_sandbox"),
        None,
        Command("share.picture", "Share a p&icture…", "demo.sharing:share_picture", "Ctrl+Shift+S", has_capture),
        Command("share.report", "Save a &report…", "commands.workspaces:save_report_as", needs=has_result),
        Command("share.orbit", "Save an &orbit as video…", "demo.saving:save_orbit", needs=has_result),
        Command("share.sequence", "Save the se&quence as video…", "demo.saving:save_sequence", needs=has_frames),
    ],
    "&Help": [
        Command("shortcuts", "&Keys and mouse", "commands.help_sheet:show_help_sheet", "F1"),
        Command("log", "Show the &log file", "commands.viewing:show_log"),
        Command("about", "&About ghostviewer", "demo.about:show_about"),
    ],
}
TOOLBAR = ("start", "open", "undo", "redo", "present")


def commands_in(entries: list[Entry]) -> list[Command]:
    found: list[Command] = []
    for entry in entries:
        if isinstance(entry, dict):
            found += [command for inner in entry.values() for command in commands_in(inner)]
        elif entry:
            found.append(entry)
    return found


COMMANDS = {command.name: command for command in commands_in([MENUS])}
