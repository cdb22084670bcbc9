"""The default method. `method.py` runs its stages in order."""

from ghostviewer.core.methods.joint.method import find, prepare

__all__ = ["find", "prepare"]
