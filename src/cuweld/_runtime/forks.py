"""What a forked child must do, on systems that fork."""

import os
from collections.abc import Callable


def after_fork(in_child: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_child)
