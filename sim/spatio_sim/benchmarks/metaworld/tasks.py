"""Meta-World's own environments, seen as LeRobot sees them: one camera, the hand and a sentence."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache

import mujoco
import numpy as np
from spatio_policies.recording.columns import Columns
from spatio_robot import Camera, Pose, SpatioError

from spatio_sim.rendering.renderer import Renderer

SENTENCES = {
    "reach": "Reach a goal position",
    "push": "Push the puck to a goal",
    "pick-place": "Pick and place a puck to a goal",
    "drawer-open": "Open a drawer",
    "button-press": "Press a button",
}
MAX_STEPS = 500
COLUMNS = Columns(
    "metaworld", 80, (256, 256), ("x", "y", "z", "opening"), ("dx", "dy", "dz", "grip")
)
_CORNER = (0.75, 0.075, 0.7)  # where LeRobot puts the corner2 camera
_UPRIGHT = np.diag([-1, 1, -1])  # from that camera's axes to OpenCV's; it is mounted upside down


def check_tasks(tasks: Sequence[str]) -> None:
    for task in tasks:
        if task not in SENTENCES:
            raise SpatioError(f"Unknown task {task!r}. Choose from {', '.join(SENTENCES)}.")
    try:
        import metaworld  # noqa: F401
    except ImportError as error:
        raise SpatioError(
            "Meta-World pins an older MuJoCo, so it needs an environment of its own. Run "
            'make setup-metaworld and use .venv-metaworld, or pip install "spatio-robotics[metaworld]".'
        ) from error


class Sawyer:
    """One Meta-World task. Only ``expert_action`` sees the positions of objects and goals."""

    def __init__(self, task: str) -> None:
        from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE as environments
        from metaworld.policies import ENV_POLICY_MAP as experts

        self._env = environments[f"{task}-v3-goal-observable"](seed=0)
        self._env._freeze_rand_vec, self._env.seeded_rand_vec = False, True
        self._expert, self.sentence = experts[f"{task}-v3"](), SENTENCES[task]
        self._renderer = Renderer(self._env.model)
        view = self._env.model.camera("corner2")
        pose = Pose(self._env.data.cam_xmat[view.id].reshape(3, 3) @ _UPRIGHT, np.array(_CORNER))
        self._camera = Camera.from_field_of_view(
            *COLUMNS.image_size, np.radians(view.fovy[0]), pose
        )

    def reset(self, seed: int) -> None:
        self._env.seed(seed)
        self._observation = self._env.reset()[0]
        # A reset moves the goal's marker in the model, and only this moves it in the picture.
        mujoco.mj_forward(self._env.model, self._env.data)

    @property
    def hand(self) -> np.ndarray:
        """The hand's (4,) state: its position in metres, and its opening from 0 to 1."""
        return self._observation[: len(COLUMNS.state)].copy()

    def photograph(self) -> np.ndarray:
        return self._renderer.render(self._env.data, self._camera)[0]

    def step(self, action: np.ndarray) -> bool:
        """Apply an action, and return Meta-World's own success signal."""
        self._observation, *_, info = self._env.step(np.clip(action, -1, 1).astype(np.float32))
        return bool(info["success"])

    def expert_action(self) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that the environment will clip its action
            return np.clip(self._expert.get_action(self._observation.copy()), -1, 1)


@cache
def sawyer(task: str) -> Sawyer:
    return Sawyer(task)
