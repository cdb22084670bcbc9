"""Starting the tour, and seeing what it draws."""

import numpy as np
from PIL import Image

from ghostviewer.app.demo.presentation import Presentation
from ghostviewer.display.colours import rgb
from tests.app.driving import settle


def shown_tour(window):
    settle(window)
    (tour,) = (each for each in window.findChildren(Presentation) if each.isVisible())
    return tour


def presented(window):
    window.run("present")
    return shown_tour(window)


def pixels_of_colour(tour, colour, area):
    """How many of the screen's pixels have this colour, in any shade, in an area of the page."""
    picture = Image.fromqpixmap(tour.grab(tour.page_transform.mapRect(area).toRect()))
    pixels = np.asarray(picture.convert("RGB"), float)
    shade = pixels.max(-1, keepdims=True) / max(rgb(colour))
    return int(((abs(pixels - shade * rgb(colour)) < 2).all(-1) & (abs(shade[..., 0] - 0.7) < 0.31)).sum())
