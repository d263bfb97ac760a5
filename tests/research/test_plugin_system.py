import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from spatio_research.fits import SHIPPED, Fit, shipped_path

OUTSIDE = """
from spatio_robot import PluginSpec

class Wary:
    def __init__(self, widest: float = 1.0):
        self.widest = widest

    def objection(self, goal, scene):
        return "Too wide for me." if goal.object.width / self.widest > 1 else None

    def observe(self, goal, scene, worked, doubt):
        pass

wary = PluginSpec("uncertainty", "Declines wide things", {"uncertainty": ("risk", Wary)})
"""
FILES = {
    "outside.py": OUTSIDE,
    "outside-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: outside\nVersion: 1\n",
    "outside-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "outside-1.dist-info/entry_points.txt": "[spatio.modules]\nwary = outside:wary\nlost = nowhere:lost\n",
    "outside-1.dist-info/RECORD": "",
}
LIFT = "bench", "sim", "--task", "lift", "--policy", "oracle", "--episodes", 1, "--clips", 0


@pytest.fixture
def outside(tmp_path, monkeypatch):
    with zipfile.ZipFile(wheel := tmp_path / "outside-1-py3-none-any.whl", "w") as archive:
        for name, text in FILES.items():
            archive.writestr(name, text)
    uv = shutil.which("uv", path=f"{Path(__file__).parents[2] / '.tools/bin'}:{os.environ['PATH']}")
    pip = (
        [uv, "pip", "install", "--python", sys.executable]
        if uv
        else [sys.executable, "-m", "pip", "install"]
    )
    subprocess.run(
        [*pip, "--quiet", "--no-index", "--target", tmp_path / "site", wheel], check=True
    )
    monkeypatch.syspath_prepend(tmp_path / "site")


def test_an_outside_package_is_listed_takes_options_and_is_blamed_for_its_faults(outside, command):
    kinds = {row["name"]: row["kind"] for row in command("modules", "list")}
    assert (len(kinds), kinds["wary"], kinds["lost"]) == (20, "uncertainty", "broken")
    run = command(*LIFT, "--modules", "wary")
    record = json.loads((Path(run["folder"]) / "episodes.jsonl").read_text())
    assert (run["success_rate"], record["modules"]) == (1, {"wary": "is on"})
    assert command(*LIFT, "--uncertainty", "wary:widest=0.01")["failures"] == {"risky": 1}
    assert "The module wary failed: ZeroDivision" in command(
        *LIFT, "--uncertainty", "wary:widest=0", status=2
    )
    assert "The module lost failed: ModuleNotFound" in command(*LIFT, "--router", "lost", status=2)


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        ("--planner", "astar", "There is no module 'astar'"),
        ("--router", "momst", "Use it with --planner"),
        ("--planner", "momst:depth=3", "no option 'depth'"),
        ("--planner", "momst:rounds=0", "greater than or equal to 1"),
        ("--planner", "momst:rounds", "Write NAME:key=value"),
        ("--router", "deferred_routing", "there is none here"),
        ("--modules", "deferred_routing", "there is none here"),
        ("--modules", "msrl", "Use it with spatio modules fit"),
        ("--modules", "recomended", "There is no module 'recomended'"),
        ("--router", "cclrec:fit=gone.safetensors", "spatio modules fit cclrec"),
        ("--router", f"cclrec:fit={__file__}", "is not a fit"),
        ("--router", f"cclrec:fit={shipped_path('sos_games', 'everyday')}", "not for cclrec"),
    ],
)
def test_a_bad_choice_gets_one_error_that_names_the_cause(flag, text, cause, command):
    assert cause in command(*LIFT, flag, text, status=2)


def test_the_shipped_fits_are_the_shipped_models_and_another_is_refused(
    shipped, everyday, tiny_model, command
):
    for name, model in (("tabletop-0.2", shipped), ("everyday", everyday)):
        fits = [Fit.load(path.stem, path) for path in (SHIPPED / name).iterdir()]
        assert len(fits) == 10 and {fit.model for fit in fits} == {model.fingerprint}
    for choice in (("--uncertainty", "geometric_conformal"), ("--router", "cclrec")):
        error = command(*LIFT[:4], "--model", tiny_model, *choice, status=2)
        assert f"was fitted for the model {everyday.fingerprint}" in error


def test_a_fit_is_made_by_a_command_and_then_used(tiny_model, command):
    small = "--model", tiny_model, "--scale", 0.05
    fitted = command("modules", "fit", "fastervar:tolerance=0.5", *small)
    assert fitted["shares"] == [0, 0]
    assert command("modules", "fit", "fastervar", *small)["file"] != fitted["file"]
    rows = command("modules", "eval", "fastervar", *small)["rows"]
    assert all(np.isfinite([row["ours"], row["baseline"], *row["interval"]]).all() for row in rows)
    assert {row["baseline_name"] for row in rows} == {"the full head", "half-size fine stages"}
    assert "nothing to fit" in command("modules", "fit", "momst", status=2)
