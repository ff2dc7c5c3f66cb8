"""For test libraries that call CPython."""

import sys

# A DLL must be linked to all that it calls.
_DLL = f"{sys.base_prefix}/python{sys.version_info.major}{sys.version_info.minor}.dll"
WITH_PYTHON = [_DLL] if sys.platform == "win32" else []
