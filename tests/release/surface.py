"""Describes the names that programs rely on, in the same way for release 0.2 and for today."""

import dataclasses
import dis
import inspect
import runpy
import sys
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import typer

PLAIN = (type(None), bool, int, float, str)


def parameters(function):
    """Returns the parameters as they are written. A default that is no plain value is "..."."""
    written = []
    for parameter in inspect.signature(function).parameters.values():
        kind, default = parameter.kind, parameter.default
        if kind is parameter.KEYWORD_ONLY and not any(word[0] == "*" for word in written):
            written.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(kind, "")
        value = (
            repr(default)
            if isinstance(default, PLAIN) or (isinstance(default, tuple) and not default)
            else "..."
        )
        written.append(stars + parameter.name + ("" if default is parameter.empty else f"={value}"))
    return written


def members(cls):
    """Returns a class's public methods, properties and fields, and what its constructor sets."""
    names = set()
    for base in (base for base in cls.__mro__ if base.__module__.startswith("spatio_")):
        names |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            steps = dis.get_instructions(constructor)
            names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    return sorted(name for name in names if not name.startswith("_"))


def describe(name):
    """Maps a dotted name, and each member of a class, to its parameters. Data maps to None."""
    thing = resolve_name(name)
    if not inspect.isclass(thing):
        return {name: parameters(thing) if inspect.isroutine(thing) else None}
    is_built = not (issubclass(thing, Exception) or getattr(thing, "_is_protocol", False))
    found = {name: parameters(thing) if is_built else None}
    fields = (
        [field.name for field in dataclasses.fields(thing)]
        if dataclasses.is_dataclass(thing)
        else []
    )
    for member in members(thing):
        value = None if member in fields else getattr(thing, member, None)
        found[f"{name}.{member}"] = (
            parameters(value) if inspect.isfunction(value) or inspect.ismethod(value) else None
        )
    return found


def breaks(old, new):
    """Lists why a call that fitted the parameters ``old`` may not fit ``new``."""
    if old is None or new is None:
        return [] if old is None else ["it cannot be called"]

    def positional(words):
        end = next((index for index, word in enumerate(words) if word[0] == "*"), len(words))
        return [word.partition("=")[0] for word in words[:end]]

    before, now = (dict(word.partition("=")[::2] for word in words) for words in (old, new))
    problems = [f"{name} is gone" for name in before if name not in now and name != "*"]
    if positional(new)[: len(positional(old))] != positional(old):
        problems.append("the order has changed")
    for name, default in now.items():
        if name not in before and not default and name[0] != "*":
            problems.append(f"{name} is new and has no default")
        elif before.get(name) and before[name] != default:
            problems.append(f"{name} no longer defaults to {before[name]}")
    return problems


def commands():
    """Maps each command to its arguments in order, its flags, and the flags that it requires."""
    from spatio_cli import main

    with mock.patch.object(typer.Typer, "__call__", autospec=True) as started:
        main()

    def walk(path, command):
        if hasattr(command, "commands"):
            for name, child in command.commands.items():
                yield from walk(f"{path} {name}", child)
            return
        found = {"arguments": [], "flags": [], "required": []}
        for given in command.params:
            if given.param_type_name == "argument":
                words = [f"{len(found['arguments']) + 1}{'...' if given.nargs == -1 else ''}"]
                found["arguments"] += words
            else:
                value = "" if given.is_flag else " VALUE..." if given.multiple else " VALUE"
                words = [flag + value for flag in (*given.opts, *given.secondary_opts)]
                found["flags"] += words
            if given.required:
                found["required"].append(words[0])
        yield path, found

    return dict(walk("spatio", typer.main.get_command(started.call_args.args[0])))


def module_options(module):
    """Lists the flags that a research module serves, with its slot and each of its options."""
    builders = {f"--{flag} {slot}": target for flag, (slot, target) in module.uses.items()}
    builders |= {job: getattr(module, job) for job in ("fit", "evaluate") if getattr(module, job)}
    found = list(builders)
    for use, target in builders.items():
        words = parameters(resolve_name(target) if isinstance(target, str) else target)
        found += [f"{use}: {word.partition('=')[0]}" for word in words if "=" in word]
    return found


def launch_arguments(file):
    """Lists what a launch file and those that it includes declare. It needs no ROS."""
    launch = mock.MagicMock()
    names = ("", ".actions", ".event_handlers", ".substitutions", ".parameter_descriptions")
    stand_ins = {package + name: launch for package in ("launch", "launch_ros") for name in names}
    with mock.patch.dict(sys.modules, stand_ins):
        runpy.run_path(str(file))["generate_launch_description"]()
    declared = {call.args[0] for call in launch.DeclareLaunchArgument.call_args_list}
    for call in launch.IncludeLaunchDescription.call_args_list:
        declared.update(launch_arguments(Path(call.args[0])))
    return sorted(declared)


def json_keys(value, path=""):
    """Lists the path of every key in a JSON document, with [] for the items of a list."""
    if isinstance(value, dict):
        paths = {f"{path}.{key}".lstrip("."): item for key, item in value.items()}
        return sorted({*paths, *(key for at in paths for key in json_keys(paths[at], at))})
    if isinstance(value, list | tuple):
        return sorted({key for item in value for key in json_keys(item, f"{path}[]")})
    return []
