import json

import numpy as np
import pytest
from spatio_robot import SO101, SpatioError
from spatio_robot.drivers.so101.ranges import read_ranges

USUAL = dict(zip(SO101.joints, (230, 208, 194, 205, 359.9, 130), strict=True))


def ranges_with(folder, **degrees):
    content = {}
    for motor, (joint, span) in enumerate({**USUAL, **degrees}.items(), 1):
        low, high = (
            (2047.5 + np.array([-0.5, 0.5]) * span * 4096 / 360).round().astype(int).tolist()
        )
        content[joint] = {
            "id": motor,
            "drive_mode": 0,
            "homing_offset": 0,
            "range_min": low,
            "range_max": high,
        }
    (folder / "arm.json").write_text(json.dumps(content))
    return read_ranges(folder / "arm.json")


@pytest.mark.parametrize(
    ("joint", "span"),
    [("shoulder_pan", 167), ("wrist_flex", 221), ("gripper", 117), ("gripper", 145)],
)
def test_the_spans_of_sound_arms_are_accepted(tmp_path, joint, span):
    entry = ranges_with(tmp_path, **{joint: span})[SO101.joints.index(joint)]
    assert (entry.range_max - entry.range_min) * 360 / 4096 == pytest.approx(span, abs=0.2)


@pytest.mark.parametrize(
    ("span", "cause"), [(3, "implausible"), (90, "implausible"), (359, "seam")]
)
def test_an_unswept_joint_and_a_seam_crossing_are_refused(tmp_path, span, cause):
    with pytest.raises(SpatioError, match=f"elbow_flex.*{cause}"):
        ranges_with(tmp_path, elbow_flex=span)
