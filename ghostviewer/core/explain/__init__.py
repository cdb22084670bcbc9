"""Why an echo got its verdict."""

from ghostviewer.core.explain.pixel import explain_pixel, telling_pixel

__all__ = ["explain_pixel", "telling_pixel"]
