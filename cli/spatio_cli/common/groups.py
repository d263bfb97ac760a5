"""Lists of options that several commands share.

A command takes a whole list by annotating one parameter with its class.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

from spatio_cli.common import options

if TYPE_CHECKING:
    from spatio_perception import Perceiver
    from spatio_sim.world.objects.library import Library


@dataclass(frozen=True)
class ModelOptions:
    """Which model to load, where, and in what precision."""

    model: options.Model = None
    device: options.Device = "auto"
    dtype: options.Dtype = "auto"

    def load(self, otherwise: str | None = None, device: str | None = None) -> Perceiver:
        """Load the model that was named, or else ``otherwise``. ``device`` replaces the option's."""
        from spatio_perception import Perceiver

        detector = self.detector if isinstance(self, DetectorOptions) else None
        return Perceiver.load(self.model or otherwise, device or self.device, self.dtype, detector)


@dataclass(frozen=True)
class DetectorOptions(ModelOptions):
    """The model, with a choice of where its boxes and masks come from."""

    detector: options.Detector = None


@dataclass(frozen=True)
class TabletopOptions(ModelOptions):
    """The model, for a command whose default is the closed-vocabulary one."""

    model: options.TabletopModel = options.TABLETOP


@dataclass(frozen=True)
class AnswererOptions(ModelOptions):
    """The model, for a command that also takes other people's models and endpoints."""

    model: options.AnyModel = None


@dataclass(frozen=True)
class PluginOptions:
    """The plug-in modules that bear on answers. Each field is named after its flag."""

    uncertainty: options.Uncertainty = None
    router: options.Router = None
    adapter: options.Adapter = None
    modules: options.Modules = None


@dataclass(frozen=True)
class ArmPluginOptions(PluginOptions):
    """The plug-in modules that bear on driving an arm."""

    planner: options.PlannerName = None


@dataclass(frozen=True)
class RigOptions:
    """The simulated arm and its cameras."""

    arm: options.ArmName = "so101"
    sensor: options.Sensor = "rgb"
    cameras: options.Cameras = "fixed"


@dataclass(frozen=True)
class TableOptions:
    """The kind of simulated table."""

    table: options.Table = "random"
    hard: options.Hard = False

    def kind(self) -> str:
        from spatio_robot import SpatioError

        if self.hard and self.table == "workshop":
            raise SpatioError("--hard is for the random tables, and not the workshop.")
        return "hard" if self.hard else self.table


@dataclass(frozen=True)
class LibraryOptions:
    """The user's own objects for a simulated table."""

    library: options.LibraryFolder = None
    split: options.Split = None

    def open(self) -> Library | None:
        from spatio_sim.world.objects.library import open_library

        return open_library(self.library, self.split)


@dataclass(frozen=True)
class RerunOptions:
    """Where a run is streamed for Rerun."""

    rerun: options.Rerun = False
    rerun_to: options.RerunTo = None


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command as Typer takes it, with each list replaced by its options."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name], eval_str=True).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        lists = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **lists)

    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
