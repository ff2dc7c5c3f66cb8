"""Runs the model's programs on the released cuweld, whose faults they must find."""

import ctypes
import os
import subprocess
import sys

import pytest

from tests.objects import libraries, model

COMMIT = "ae1c1bfb54e9"

# Each leaves out the steps that would meet another fault first.
CHOICES = {
    "sound": {
        "steps": ("launch", "copy", "read", "drop", "capture", "replay"),
        "owners": ("cuweld",),
    },
    "A1": {"steps": ("launch", "fill", "read"), "owners": ("torch",), "explicit": False},
    "A6": {"steps": ("launch", "read"), "owners": ("torch",), "side": False},
    "A11": {"steps": ("launch", "drop", "capture"), "owners": ("cuweld",), "threads": 8},
}
FINDINGS = {"sound": "right", "A1": "WrongValue", "A6": "WrongValue", "A11": "STREAM_CAPTURE"}


def check_out(root, folder):
    """The folder to put on the path. The cffi back end needs nothing built."""
    command = ["git", "archive", COMMIT, "src", "generated", "generator", "specs"]
    archive = subprocess.run(command, cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "--extract"], cwd=folder, input=archive.stdout, check=True)
    return folder / "src"


def outcome(case, cuweld, mix, others, programs=8, rounds=1):
    """The first fault. Threads meet a race only by chance, so their programs get `rounds` tries."""
    try:
        for _ in range(rounds if "threads" in CHOICES[case] else 1):
            model.run_programs(cuweld, mix, others, range(programs), 150, **CHOICES[case])
    except (model.WrongValue, cuweld.CudaError) as error:
        return getattr(error, "name", "WrongValue")
    return "right"


def on_the_stand_in(case, rounds):
    import cuweld

    # Not through tests.fake_driver, whose imports need today's cuweld.
    fake = ctypes.CDLL(os.environ["CUWELD_DRIVER_LIBRARY"])
    fake.fake_declare_kernel(b"mix", 3, (ctypes.c_int * 3)(8, 8, 4))
    fake.fake_jitter(True)
    sys.modules.update(libraries.MODULES)
    libraries.world.open(cuweld)
    mix = cuweld.require_device().load(".version 8.0\n").kernel("mix", model.SIGNATURE)
    print(hasattr(cuweld, "Launch"), outcome(case, cuweld, mix, libraries.MODULES, rounds=rounds))


def on_a_gpu(case):
    import torch

    import cuweld

    mix = cuweld.require_device().load(cuweld.compile(model.SOURCE, kernels=["mix"])).kernel("mix")
    programs = 200 if case == "A11" else 8  # here nothing widens the race
    print(hasattr(cuweld, "Launch"), outcome(case, cuweld, mix, {"torch": torch}, programs))
