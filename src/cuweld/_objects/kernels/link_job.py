"""One run of nvJitLink. `linker.py` may give it a process of its own, so it imports little."""

from __future__ import annotations

import marshal
import os

from ... import nvjitlink
from ..._errors import CudaError

Input = tuple[str, str, bytes]  # its name in messages, its format and its image
Outcome = tuple[bytes | None, str]  # the image unless it failed, and the log


def run(inputs: list[Input], options: list[str]) -> Outcome:
    try:
        linker = nvjitlink.nvJitLinkCreate(options)
    except CudaError as error:
        return None, f"nvJitLink refuses the options {options}: {error.name}"
    try:
        for name, form, image in inputs:
            kind = getattr(nvjitlink, f"NVJITLINK_INPUT_{form.upper()}")
            nvjitlink.nvJitLinkAddData(linker, kind, image, name=name)
        nvjitlink.nvJitLinkComplete(linker)
        if "-ptx" in options:
            return nvjitlink.nvJitLinkGetLinkedPtx(linker).encode(), _log(linker)
        return nvjitlink.nvJitLinkGetLinkedCubin(linker), _log(linker)
    except CudaError as error:
        return None, _log(linker) or str(error)
    finally:
        nvjitlink.nvJitLinkDestroy(linker)


def _log(linker: nvjitlink.nvJitLinkHandle) -> str:
    logs = (nvjitlink.nvJitLinkGetErrorLog(linker), nvjitlink.nvJitLinkGetInfoLog(linker))
    return "\n".join(filter(None, map(str.strip, logs)))


def serve() -> None:
    """From standard input to standard output. All that the library prints goes to the other."""
    with open(os.dup(1), "wb") as answer, open(0, "rb", closefd=False) as job:
        os.dup2(2, 1)
        marshal.dump(run(*marshal.loads(job.read())), answer)
