"""No public name of release 0.2 goes away."""

from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import pytest
from spatio_robot import Module

from . import surface

LAUNCH = Path(__file__).parents[2] / "launch"


def broken(recorded):
    problems = []
    for name, old in recorded.items():
        try:
            new = surface.describe(name)
        except (ImportError, AttributeError) as error:
            problems.append(f"{name} is gone: {error}")
            continue
        for member, signature in old.items():
            reasons = surface.breaks(signature, new[member]) if member in new else ["it is gone"]
            problems += [f"{member}: {reason}" for reason in reasons]
    return problems


def test_python_names_and_signatures_remain(names):
    assert broken(names["python"]) == []


def test_lerobot_finds_the_plug_in_where_it_was(names):
    pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")
    from lerobot.configs import PreTrainedConfig
    from lerobot.envs.configs import EnvConfig

    assert broken(names["lerobot"]) == []
    assert "spatio" in PreTrainedConfig.get_known_choices()
    assert "spatio" in EnvConfig.get_known_choices()


def test_environments_remain(names):
    import spatio_sim  # noqa: F401

    assert set(names["environments"]) <= set(gymnasium.registry)


def test_entry_points_remain(names):
    for group, old in names["entry_points"].items():
        installed = entry_points(group=group)
        assert set(old) <= installed.names
        assert [name for name in old if not find_spec(installed[name].module)] == []


def test_modules_keep_their_flags_and_options(names):
    installed = entry_points(group="spatio.modules")
    for name, old in names["modules"].items():
        module = installed[name].load()
        assert isinstance(module, Module)
        assert set(old) <= set(surface.module_options(module)), name


def test_commands_and_flags_remain(names):
    today = surface.commands()
    assert set(names["commands"]) <= set(today)
    for command, old in names["commands"].items():
        new = today[command]
        assert new["arguments"][: len(old["arguments"])] == old["arguments"], command
        assert set(new["required"]) <= set(old["required"]), command
        # A flag that took one value may come to be repeatable.
        flags = {*new["flags"], *(flag.removesuffix("...") for flag in new["flags"])}
        assert set(old["flags"]) <= flags, command


def test_launch_arguments_remain(names):
    for file, old in names["launch"].items():
        assert set(old) <= set(surface.launch_arguments(LAUNCH / file)), file


@pytest.mark.parametrize(
    ("today", "fits"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a=0, b=1, d=3, *, e=4, c=2: None, True),
        (lambda a, b=1, c=2: None, True),
        (lambda z, b=1, *, c=2: None, False),
        (lambda a, d=3, b=1, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
        (lambda a, b=2, *, c=2: None, False),
        (lambda a, b, *, c=2: None, False),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, c=2, d: None, False),
    ],
)
def test_a_signature_may_only_be_added_to(today, fits):
    old = surface.parameters(lambda a, b=1, *, c=2: None)
    assert (surface.breaks(old, surface.parameters(today)) == []) == fits
