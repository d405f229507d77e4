import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.manual import ROOT

PACKAGES = ("holodeck", "dashboard_app")


def build(target, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return next(folder.iterdir())


@pytest.mark.parametrize("source", ["checkout", "source archive"])
def test_the_wheel_holds_every_file_of_the_packages_and_the_licence(tmp_path, source):
    folder = ROOT
    if source == "source archive":
        shutil.unpack_archive(build("sdist", ROOT, tmp_path / "sdist"), tmp_path / "unpacked")
        folder = next((tmp_path / "unpacked").iterdir())
    with zipfile.ZipFile(build("wheel", folder, tmp_path / "wheel")) as wheel:
        names = set(wheel.namelist())
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    assert {name for name in names if ".dist-info/" not in name} == {
        path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts
    }
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
