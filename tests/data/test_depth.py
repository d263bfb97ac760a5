import numpy as np
import pytest
import tiny_models
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from spatio_perception.data.alignment import align_depth
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import DepthLabel
from spatio_robot import Camera, Pose
from transformers import AutoImageProcessor, AutoModelForDepthEstimation


@settings(max_examples=12)
@given(st.floats(0.01, 1000), st.floats(-0.3, 2), st.booleans())
def test_inverse_depth_at_any_scale_and_shift_is_brought_to_metres(
    footage, scale, shift, by_sensor
):
    truth = footage.depths[0]
    holed = np.where(np.random.default_rng(0).random(truth.shape) < 0.5, truth, np.nan)
    references = (None, holed) if by_sensor else (footage.camera, None)
    aligned = align_depth(DepthLabel(scale * (1 / truth + shift), "inverse"), *references)
    assert aligned.kind == "metric"
    assert np.abs(aligned.values / truth - 1).max() < 0.01


def test_straight_down_on_a_table_depth_stays_scale_free():
    camera = Camera.from_field_of_view(64, 48, 1.0, Pose.looking_at([0.201, 0, 0.5], [0.2, 0, 0]))
    assert (
        align_depth(DepthLabel(np.full((48, 64), 3.0), "inverse"), camera, None).kind == "inverse"
    )


@pytest.mark.parametrize(("checkpoint", "kind"), [("relative", "inverse"), ("metric", "metric")])
def test_depth_anything_gives_what_transformers_does(command, footage, tmp_path, checkpoint, kind):
    folder = tiny_models.depth_anything(tmp_path / "teacher", checkpoint)
    assert command("data", "label", footage.folder, "--depth-teacher", folder)["depth"] == {kind: 3}
    labels = Dataset(tmp_path / "runs/labels").labels(1)
    inputs = AutoImageProcessor.from_pretrained(folder)(footage.images[1], return_tensors="pt")
    with torch.no_grad():
        expected = (
            AutoModelForDepthEstimation.from_pretrained(folder)(**inputs).predicted_depth[0].numpy()
        )
    known = expected > 0
    assert np.corrcoef(labels.depth.values[known], expected[known])[0, 1] > 0.999
    assert np.allclose(labels.depth.values[known], expected[known], atol=0.002) == (
        kind == "metric"
    )
    assert labels.tokens.shape == (8, 8, 16)


def test_an_export_of_depth_anything_3_gives_depth_confidence_and_cameras(label, footage, tmp_path):
    camera, steps = footage.camera, [[0, 0, 0], [0.3, 0, 0], [0.6, 0, 0]]
    np.savez_compressed(
        tmp_path / "results.npz",
        image=footage.images,
        depth=3 * np.array(footage.depths),
        conf=np.full((3, 240, 320), 2.5),
        intrinsics=[[[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]]] * 3,
        extrinsics=[np.column_stack([np.eye(3), np.negative(step)]) for step in steps],
    )
    free = label("results.npz", "--depth-teacher", "results.npz").labels(1)
    assert (free.depth.kind, free.depth.confidence.min()) == ("relative", 2.5)
    assert free.camera.fx == pytest.approx(camera.fx)

    metric = label(
        footage.folder, "--depth-teacher", "results.npz", "--camera", footage.calibration, out="b"
    ).labels(1)
    np.testing.assert_allclose(metric.depth.values, footage.depths[1], rtol=0.01)
    np.testing.assert_allclose(metric.world_from_camera.translation, [0.1, 0, 0], atol=0.001)

    (tmp_path / "cut.npz").write_bytes((tmp_path / "results.npz").read_bytes()[:5000])
    assert "not a whole" in label(footage.folder, "--depth-teacher", "cut.npz", status=2, out="c")
