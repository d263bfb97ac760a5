"""The real command, in its own process."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter

import av
import numpy as np
import pytest
from PIL import Image
from rerun.chunk import RrdReader
from spatio_perception.geometry.cloud import import_open3d
from spatio_robot import Camera
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.demo import demo_episode


def test_help_imports_nothing_heavy():
    program = "import sys, spatio_cli.app as app; app.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "torch", "mujoco", "spatio_robot"} & set(loaded)


def test_the_demo_succeeds_and_its_picture_can_be_perceived(spatio, tmp_path):
    done = spatio("demo", "put the red cube in the bowl", "--rerun-to", "a.rrd", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["success"]) == (0, True)
    assert result["understood"] == {"action": "place", "object": "red cube", "destination": "bowl"}
    with av.open(str(tmp_path / result["video"])) as video:
        frames = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
    assert np.abs(frames[0].astype(int) - frames[len(frames) // 2]).mean() > 1
    rows = Counter()
    for chunk in RrdReader(tmp_path / "a.rrd").stream():
        rows[chunk.entity_path] += chunk.num_rows
    assert min(rows[f"/world/{name}"] for name in ("camera/rgb", "camera/depth", "cloud")) > 2
    assert (rows["/world/plan"], rows["/joints/gripper"] > 200) == (1, True)

    done = spatio(
        "perceive",
        result["image"],
        result["image"],
        "--camera",
        result["camera"],
        "--find",
        "green ball",
        "--find",
        "mug",
        "--json",
    )
    first, second = json.loads(done.stdout)
    ball, mug = first["objects"]
    layout = demo_episode(None, None, None, 0).layout
    assert np.linalg.norm(np.subtract(ball["position"], layout.items[2].position)) < 0.008
    assert (done.returncode, ball["frame"], mug["found"], mug["pixel"], mug["position"]) == (
        0,
        "base_link",
        False,
        None,
        None,
    )
    depth = np.load(tmp_path / first["depth"])
    assert (depth.shape, depth.dtype, first["depth"] != second["depth"]) == (
        (480, 640),
        np.float32,
        True,
    )
    cloud = import_open3d().io.read_point_cloud(str(tmp_path / first["cloud"]))
    assert abs(np.median(np.asarray(cloud.points)[:, 2])) < 0.005


@pytest.mark.thorough
def test_a_refused_demo_exits_1_with_the_reason(spatio):
    done = spatio(
        "demo",
        "put the mug in the bowl",
        "--objects",
        "red cube,bowl",
        "--model",
        "tabletop-0.2",
        "--json",
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["success"], result["understood"]["object"]) == (1, False, None)
    assert "mug" in result["reason"]


@pytest.mark.thorough
def test_a_benchmark_prints_only_its_json(spatio, tmp_path):
    done = spatio(
        "bench", "sim", "--task", "stack", "--policy", "oracle", "--episodes", 2, "--json"
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["episodes"], result["success_rate"]) == (0, 2, 1)
    assert (tmp_path / result["report"]).exists()


@pytest.mark.thorough
def test_doctor_passes_here(spatio):
    done = spatio("doctor", "--json")
    assert [check for check in json.loads(done.stdout)["checks"] if not check["ok"]] == []
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["demo", "  "], "empty"),
        (["demo", "--objects", "teapot"], "no 'teapot'"),
        (["demo", "--task", "juggle"], "lift, place, stack"),
        (["demo", "--out", "whole.png"], "whole.png"),
        (["perceive", "whole.png", "cut.png"], "cut.png is truncated"),
        (["demo", "--rerun-to", "whole.png"], "new .rrd file"),
        (["arm", "run", "lift it", "--rehearse", "--rerun-to", "whole.png"], "new .rrd file"),
        (["perceive", "missing.png"], "missing.png"),
        (
            ["perceive", "whole.png", "--camera", "camera.yaml"],
            "for 640x480 images, but this image is 64x48",
        ),
        (["perceive", "whole.png", "--model", "nowhere"], "no model at nowhere"),
        (["bench", "sim", "--task", "lift", "--policy", "luck"], "oracle"),
    ],
)
def test_bad_input_gets_one_clear_error(spatio, tmp_path, arguments, cause):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)).save(
        tmp_path / "whole.png"
    )
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:3000])
    save_camera(tmp_path / "camera.yaml", Camera.from_field_of_view(640, 480, 1.0))
    done = spatio(*arguments, "--json")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert cause in done.stderr
    assert not list(tmp_path.glob("runs/*"))


@pytest.mark.thorough
def test_no_network_for_the_first_download_is_explained(spatio, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }
        done = spatio("demo", env={**os.environ, **hub})
    assert done.returncode == 2
    assert "first run needs the network" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_shared_list_of_options_reaches_its_command():
    import typer
    from spatio_cli.common.groups import DetectorOptions, TableOptions, flattened
    from typer.testing import CliRunner

    calls, app = [], typer.Typer()

    def look(count: int = 1, *, tables: TableOptions, models: DetectorOptions):
        calls.append((count, tables.kind(), models))

    app.command()(flattened(look))
    CliRunner().invoke(app, ["--hard", "--detector", "sam", "--count", "3", "--device", "cpu"])
    assert calls == [(3, "hard", DetectorOptions(None, "cpu", "auto", "sam"))]
