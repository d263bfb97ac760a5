"""Both packages, built from a workspace as a user builds them."""

import shutil
import subprocess
import sys
from importlib.metadata import Distribution, entry_points
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("colcon"), reason="colcon is not on the PATH")
def test_colcon_builds_both_packages_with_every_plug_in(tmp_path):
    shutil.copytree(ROOT, tmp_path / "src/spatio", ignore=shutil.ignore_patterns(".*", "runs"))
    settings = ["-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
    subprocess.run(["colcon", "build", "--cmake-args", *settings], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("install/spatio_interfaces/share/*/action/ExecuteInstruction.action"))
    prefix = tmp_path / "install/spatio_robotics"
    assert (prefix / "lib/spatio_robotics/arm_node").is_file()
    (metadata,) = prefix.glob("**/spatio_robotics-*.dist-info")
    assert (metadata.parent / "spatio_research/catalogue.py").is_file()
    assert (metadata.parent / "spatio_perception/weights/everyday/weights.safetensors").is_file()
    built = Distribution.at(metadata).entry_points
    for group in ("spatio.modules", "spatio.skills"):
        assert set(built.select(group=group)) == set(entry_points(group=group)) != set()
