"""The user's choice of policy, for the simulator, the arm and the ROS node alike."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from spatio_perception.model.shipped import choose_model
from spatio_robot import CONTROL_PERIOD, SO101, Kinematics, Plugins, SpatioError

from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.interfaces import CameraRig, Cameras
from spatio_policies.slots import ACTING, BEFORE_ACTING, PolicyPlugins

if TYPE_CHECKING:
    from spatio_policies.learned.head import ActionHead


@dataclass(frozen=True)
class PolicyFactory:
    """Starts a policy for each instruction. With no ``head``, that is the skills."""

    head: ActionHead | None = None
    identity: str = "skills"
    advisers: PolicyPlugins = field(default_factory=PolicyPlugins)

    @classmethod
    def load(cls, name: str = "skills") -> PolicyFactory:
        """``name`` is "skills", "learned", or a folder that ``spatio policy train`` made."""
        if name == "skills":
            return cls()
        from spatio_policies.learned.checkpoint import head_identity, load_head, locate_head

        folder = locate_head(name)
        head = load_head(folder)
        if not head.config.on_spatio_arm or round(head.config.fps * CONTROL_PERIOD, 3) != 1:
            raise SpatioError(
                f"{name} learnt on the robot {head.config.robot!r}, in units that Spatio does not "
                "know. To drive an SO-101, train on a set from spatio data record."
            )
        return cls(head, f"learned-{head_identity(folder)}")

    @property
    def slots(self) -> tuple[str, ...]:
        return BEFORE_ACTING if self.head else ACTING

    def plug_in(self, plugins: Plugins) -> PolicyFactory:
        """A pilot that takes up the modules for its ``slots``."""
        return replace(self, advisers=PolicyPlugins.of(plugins))

    @property
    def features(self) -> tuple[str, ...]:
        """What its eyes' scenes must carry."""
        return self.head.config.asks_for if self.head else ()

    @property
    def _fitted(self) -> list[Any]:
        """Its modules that hold for one model alone."""
        advisers = self.advisers
        each = (*advisers.risks, advisers.skill, advisers.recovery, advisers.path)
        plugins = (getattr(adviser, "plugin", None) for adviser in each)
        return [plugin for plugin in plugins if hasattr(plugin, "check")]

    def choose_model(self, named: str | None = None, plugins: Plugins | None = None) -> str | None:
        """Return the model to load: the named one, or else any that this pilot was fitted to."""
        recorded = [self.head.config.model] if self.head else []
        return choose_model(named, plugins, recorded, self._fitted)

    def pair_with(self, model: str) -> None:
        """Refuses the model with this fingerprint, if the policy or a module was fitted to another."""
        for plugin in self._fitted:
            plugin.check(model)
        if self.head:
            from spatio_policies.learned.checkpoint import pair_with

            pair_with(self.head, model)

    def was_taught(self, instruction: str) -> bool:
        """Whether it would act on this very sentence, with no need to find what it names."""
        return self.head is not None and self.head.config.has_sentence(instruction)

    def leave_cores_free(self) -> None:
        """In a process of its own, the head is quickest on one thread, beside a busy model."""
        if self.head:
            import torch

            torch.set_num_threads(1)

    def check_arm(self, kinematics: Kinematics) -> None:
        if self.head and kinematics.description.mjcf != SO101.mjcf:
            raise SpatioError("A learned policy drives the SO-101 alone.")

    def start(
        self,
        kinematics: Kinematics,
        eyes: Cameras,
        instruction: str,
        after: SkillsPolicy | None = None,
        only_familiar: bool = False,
    ) -> SkillsPolicy:
        if self.head is None:
            return SkillsPolicy(kinematics, eyes, instruction, after, only_familiar, self.advisers)
        from spatio_policies.learned.policy import LearnedPolicy

        self.check_arm(kinematics)
        if isinstance(eyes, CameraRig):
            raise SpatioError("A learned policy takes one fixed camera. Use the skills with these.")
        return LearnedPolicy(
            self.head, kinematics, eyes, instruction, after, only_familiar, self.advisers
        )
