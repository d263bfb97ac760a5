import json
from dataclasses import replace

import numpy as np
import pytest
from spatio_perception.training import loop
from spatio_perception.training.stages import Compute, train


@pytest.mark.parametrize(
    "tool", [pytest.param("msrl:clusters=3,", marks=pytest.mark.thorough), "patterning:"]
)
def test_a_data_tools_weights_steer_training(
    tool, data, recipe, tiny_model, command, tmp_path, monkeypatch
):
    file = tmp_path / command("modules", "fit", f"{tool}data={data}", "--model", tiny_model)["file"]
    stored, drawn = json.loads(file.read_text()), []
    weights, draw = np.array(stored["weights"]), loop.draw_epoch
    assert len(weights) == 13 and np.ptp(weights) > 0.05
    monkeypatch.setattr(loop, "draw_epoch", lambda *given: drawn.append(given[1]) or draw(*given))
    short = replace(recipe, stages=("close-up",))
    train([data], tmp_path / "run", short, tiny_model, Compute("cpu"), [file])
    assert drawn[0] == pytest.approx(weights[:12] / weights.mean())
    for change, cause in (
        ({"data": "0"}, "another training set"),
        ({"weights": [1]}, "has 1 weights"),
        ({"weights": [-1]}, "greater than 0"),
    ):
        file.write_text(json.dumps(stored | change))
        assert cause in command("train", "--data", data, "--weights", file, status=2)
