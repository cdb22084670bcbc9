"""How a long fit reports, and is stopped."""

from ghostviewer.core.model.progress import Progress, unreported

__all__ = ["Progress", "unreported"]
