"""Loading the model, the policy and their modules."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from spatio_cli.common.groups import ModelOptions, RerunOptions
from spatio_cli.common.output import say, working

if TYPE_CHECKING:
    from spatio_perception import Perceiver
    from spatio_perception.parsing.parser import InstructionParser
    from spatio_policies import PolicyFactory
    from spatio_policies.runtime.console import Console
    from spatio_policies.runtime.rerun_log import RerunLog
    from spatio_robot import ArmDescription, Plugins
    from spatio_robot.utils.ranks import Ranks


def plugged_in(policy: str, **chosen: list[str] | None) -> tuple[PolicyFactory, Plugins]:
    """The pilot with its modules, and the modules for the perceiver to take up."""
    from spatio_perception.slots import SEEING
    from spatio_policies import PolicyFactory
    from spatio_robot import Plugins

    pilot = PolicyFactory.load(policy)
    plugins = Plugins((*pilot.slots, *SEEING), **chosen)
    return pilot.plug_in(plugins), plugins


def model_of_job(folder: Path) -> str | None:
    """Return "tabletop-0.2" if the folder has a job that was begun with those weights, so that it resumes."""
    from spatio_perception.model.shipped import choose_model
    from spatio_robot.utils.storage import read_document

    job = read_document(folder / "job.json") if (folder / "job.json").is_file() else {}
    return choose_model(None, recorded=[str(job.get("model")).partition(",")[0]])


def parser_of(name: str | None) -> InstructionParser:
    """Return the parser that ``--parser`` names. A bad address is refused now."""
    from spatio_perception.parsing.choice import load_parser

    return load_parser(name)


def open_console(interactive: bool, patience: float | None) -> Console | None:
    """Return standard input if it is to be read. A terminal always is, so that "stop" is heard."""
    from spatio_policies.runtime.console import Console

    def is_in_front() -> bool:
        # A job in the background is halted if it reads the terminal.
        with suppress(OSError):
            return os.tcgetpgrp(0) == os.getpgrp()
        return False

    return Console(0, say, patience) if interactive or is_in_front() else None


def rerun_opener(
    chosen: RerunOptions, arm: ArmDescription | None = None
) -> Callable[[], AbstractContextManager[RerunLog | None]]:
    """A bad target is refused now. It is opened later, so that a failed start leaves no file."""
    from spatio_policies.runtime.rerun_log import RerunLog, check_rerun_target
    from spatio_robot import SO101

    if chosen == RerunOptions():
        return nullcontext
    check_rerun_target(chosen.rerun_to)
    return lambda: closing(RerunLog(chosen.rerun_to, arm or SO101))


@contextmanager
def shared_work(
    models: ModelOptions, compiled: bool = True
) -> Iterator[tuple[Ranks, Callable[..., Perceiver]]]:
    """This process's rank, and a way to load the model on its device.

    That takes the model to load if none was named.
    """
    with working():
        from spatio_robot.utils.ranks import launched_ranks

        def load(otherwise: str | None = None) -> Perceiver:
            from spatio_perception.model.compilation import compile_on_gpu

            perceiver = models.load(otherwise, ranks.device(models.device))
            if compiled:
                compile_on_gpu(perceiver.model)
            return perceiver

        with launched_ranks(models.device) as ranks:
            yield ranks, load
