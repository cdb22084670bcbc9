"""See, explain and remove the glare ghosts in single-photon LiDAR captures."""

import lazy_loader

__version__ = "0.1.0"

# `__init__.pyi` lists the public names. They load on first use, so that `ghostviewer --help` need not wait for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
