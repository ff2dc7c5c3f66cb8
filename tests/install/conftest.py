import shutil
import subprocess
import sys

import pytest

from tests.install.shell import install, shell
from tests.support import ROOT


@pytest.fixture(scope="session")
def checkout():
    if subprocess.run(["git", "rev-parse"], cwd=ROOT, capture_output=True).returncode:
        pytest.skip("needs a git checkout")
    return ROOT


@pytest.fixture(scope="session")
def repository(checkout, tmp_path_factory):
    """A git repository of the working tree as it is now, with nothing built."""
    copy = tmp_path_factory.mktemp("repository")
    listing = shell("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listing.split("\0")):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    shell("git", "init", "--quiet", cwd=copy)
    shell("git", "add", "--all", cwd=copy)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    shell("git", *identity, "commit", "--quiet", "--no-gpg-sign", "--message=copy", cwd=copy)
    return copy


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    """Built from the sdist, so that both are tested."""
    folder = tmp_path_factory.mktemp("wheel")
    shell("git", "clone", "--quiet", repository, folder)
    shell(sys.executable, "-m", "build", "--no-isolation", cwd=folder)
    (built,) = folder.glob("dist/*.whl")
    return built


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("venv"), wheel)
