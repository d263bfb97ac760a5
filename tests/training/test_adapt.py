import numpy as np
import pytest
from spatio_perception import Perceiver, checkpoint
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.footage import Choice
from spatio_perception.data.labelling import label_shot
from spatio_perception.data.sources import open_footage
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.training.adaptation import Table, adapt
from spatio_perception.training.stages import Compute
from spatio_sim.emulator.owner import Owner
from spatio_sim.world.workshop import CAMERA


def test_the_stand_in_teachers_give_scale_free_depth_that_the_table_makes_metric(tmp_path):
    owner = Owner(0)
    owner.capture(tmp_path, 1)
    footage = open_footage(tmp_path, Choice(1), CAMERA)
    shot, truth = next(footage.shots()), owner._world(0).render(CAMERA.resized(320, 240))[1]
    teachers = owner.teachers(footage)
    assert np.abs(1 / teachers.depth(shot, shot.image()).depth.values / truth - 1).mean() > 0.2
    assert (
        0.003 < np.abs(label_shot(shot, CAMERA, teachers)[1].depth.values / truth - 1).mean() < 0.03
    )


@pytest.mark.thorough
def test_adapting_learns_a_new_kind_and_the_table_and_resumes(recipe, tmp_path):
    start, owner = tmp_path / "start", Owner(0)
    checkpoint.save_checkpoint(
        TabletopModel(checkpoint.load_backbone(recipe.config.backbone), recipe.config), start
    )
    table = Table(CAMERA, 20, lambda folder: owner.capture(folder, 20), owner.teachers)
    result = adapt(table, start, tmp_path / "out", recipe, Compute("cpu"))
    assert result["after"]["depth_abs_rel"] < result["before"]["depth_abs_rel"] / 2
    adapted = Perceiver.load(result["model"], "cpu")
    assert adapted.model.config.kinds[-1] == "spool"
    assert adapted.perceive(Dataset(tmp_path / "out/labels").image(0), CAMERA).scene.familiar
    assert adapt(table, start, tmp_path / "out", recipe, Compute("cpu")) == result


def test_adapt_says_what_it_lacks_before_it_opens_a_camera(command):
    assert "--name" in command("arm", "adapt", "--model", "tabletop-0.2", status=2)
    assert "calibration.yaml" in command("arm", "adapt", "--name", "cup", status=2)
    assert "--rehearse" in command("arm", "adapt", "--rehearse", "--name", "cup", status=2)
