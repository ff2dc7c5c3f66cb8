"""The part of the search that differs between systems. Both modules have the same names."""

import sys

if sys.platform == "win32":
    from . import windows as system
else:
    from . import linux as system

__all__ = ["system"]
