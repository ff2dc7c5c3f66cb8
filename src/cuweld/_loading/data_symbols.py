"""Where a library's variable really lies, and what the system knows of it."""

import sys

if sys.platform == "win32":
    from .windows_variables import image_of, in_use, is_writable, size_at
else:
    from .linux_variables import image_of, in_use, is_writable, size_at

__all__ = ["image_of", "in_use", "is_writable", "size_at"]
