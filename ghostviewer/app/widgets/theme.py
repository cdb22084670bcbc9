"""The light and the dark look."""

from dataclasses import asdict, dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from ghostviewer.app.session.cell import Cell

THEME_NAMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str
    canvas: str
    """Behind maps and clouds, and so the colour of "no value"."""
    control: str
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_wash: str
    good: str
    warning: str
    warning_wash: str
    glare: str


LIGHT = Colours(
    *("#e9ebef", "#ffffff", "#eff1f4", "#f7f8fa", "#d3d7de", "#1d232c", "#5b6573", "#a3abb6"),
    *("#1f6fd6", "#dfebfb", "#13865a", "#9a6200", "#fdf3dc", "#d6336c"),
)
DARK = Colours(
    *("#121418", "#1d2026", "#15171b", "#292d35", "#373c46", "#e3e6eb", "#9aa3b0", "#5f6774"),
    *("#5aa2ff", "#213450", "#4cc794", "#f0b84d", "#3a3018", "#ff6b9d"),
)
PIN_COLOURS = ("#e8890c", "#17a2b8", "#9b6bdf", "#7aa516", "#c9714f", "#5c7cfa")

colours: Cell[Colours] = Cell(LIGHT)
"""The colours in use."""

_STYLE_SHEET = """
QMainWindow::separator {{ background: {window}; width: 5px; height: 5px; }}
QMainWindow::separator:hover {{ background: {accent_wash}; }}
QToolBar {{ border: 0; padding: 2px 6px; spacing: 2px; }}
QToolBar::separator {{ background: {border}; width: 1px; margin: 5px 6px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QStatusBar::item {{ border: 0; }}
QToolButton {{ border: 0; border-radius: 4px; padding: 3px 5px; background: transparent; }}
QToolButton:hover, QToolButton:focus {{ background: {border}; }}
QToolButton:checked {{ background: {accent_wash}; color: {accent}; }}
QToolButton[role="heading"] {{ font-weight: 600; padding-left: 0; }}
QToolButton::menu-indicator {{ image: none; }}
QMainWindow > QTabBar {{ qproperty-drawBase: 0; }}
QMainWindow > QTabBar::tab {{ padding: 3px 12px; color: {muted}; border-bottom: 2px solid transparent; }}
QMainWindow > QTabBar::tab:selected {{ background: {panel}; color: {text}; border-bottom-color: {accent}; }}
QHeaderView::section {{
    background: {panel}; color: {muted}; border: 0; border-bottom: 1px solid {border}; padding: 2px 5px;
}}
QTableView {{ selection-background-color: {accent_wash}; selection-color: {text}; outline: 0; }}
QScrollBar {{ background: {panel}; border: 0; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {border}; border-radius: 3px; margin: 2px; min-width: 6px; min-height: 6px; }}
QScrollBar::handle:vertical {{ min-height: 24px; }}
QScrollBar::handle:horizontal {{ min-width: 24px; }}
QScrollBar::handle:hover {{ background: {faint}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QPushButton {{ background: {control}; border: 1px solid {border}; border-radius: 4px; padding: 4px 14px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:pressed, QPushButton:checked {{ background: {accent_wash}; }}
QPushButton:default:enabled {{ background: {accent}; border-color: {accent}; color: {panel}; }}
QLineEdit, QAbstractSpinBox[role="number"] {{
    background: {panel}; border: 1px solid {border}; border-radius: 4px; padding: 2px 3px;
}}
QLineEdit:focus, QAbstractSpinBox[role="number"]:focus {{ border-color: {accent}; }}
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked {{
    background: {panel}; border: 1px solid {faint}; border-radius: 2px; width: 12px; height: 12px;
}}
QMenu {{ background: {panel}; border: 1px solid {border}; padding: 4px; }}
QMenuBar::item:selected {{ background: {accent_wash}; color: {text}; }}
QMenu::item:selected {{ background: {accent_wash}; color: {text}; }}
QProgressBar {{ border: 0; border-radius: 3px; background: {border}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
QSlider::groove:horizontal {{ height: 4px; border-radius: 2px; background: {border}; }}
QSlider::sub-page:horizontal {{ border-radius: 2px; background: {accent}; }}
QSlider::handle:horizontal {{ width: 12px; margin: -4px 0; border-radius: 6px; background: {accent}; }}
QSlider::handle:horizontal:focus {{ background: {text}; }}
QSlider::sub-page:horizontal:disabled, QSlider::handle:horizontal:disabled {{ background: {faint}; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="good"] {{ color: {good}; }}
QLabel[role="warning"] {{ color: {warning}; }}
QLabel[role="badge"] {{ color: {warning}; background: {warning_wash}; border-radius: 4px; padding: 2px 8px; }}
QFrame[role="notice"] {{ background: {warning_wash}; border-radius: 4px; }}
QWidget[role="panel"] {{ background: {panel}; }}
"""


def apply_theme(name: str) -> None:
    """Dress the whole application in one of THEME_NAMES."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = DARK if name == "dark" or (name == "system" and system_is_dark) else LIGHT
    if app.styleSheet() and chosen == colours.value:
        return
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(_palette(chosen))
    app.setStyleSheet(_STYLE_SHEET.format_map(asdict(chosen)))
    colours.set(chosen)


def small_font() -> QFont:
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * 0.9)
    return font


def translucent(colour: str | QColor, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


def _palette(chosen: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.control), QColor(chosen.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for roles, colour in {
        texts: chosen.text,
        (role.Base, role.ToolTipBase, role.HighlightedText): chosen.panel,
        (role.AlternateBase,): chosen.control,
        (role.Highlight, role.Accent, role.Link): chosen.accent,
        (role.PlaceholderText,): chosen.muted,
        (role.Mid,): chosen.border,
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.faint))
    return palette
