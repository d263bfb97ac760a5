import numpy as np
from spatio_perception.detection.changes import Background, boxes_of


def test_a_thing_that_is_set_down_shows_up_and_a_shadow_does_not():
    before = np.random.default_rng(0).integers(0, 8, (120, 160, 3), np.uint8) + np.uint8(
        [180, 70, 60]
    )
    after, no_arm = before.copy(), np.zeros((120, 160), bool)
    after[10:60, 10:70] = before[10:60, 10:70] * 0.6
    after[70:100, 100:140] = (220, 200, 40)
    background = Background(before, no_arm, [])
    np.testing.assert_allclose(
        boxes_of(background.arrivals(after), no_arm), [[100, 70, 140, 100]], atol=1
    )
    assert background.arrivals(before[..., ::-1].copy()) is None
