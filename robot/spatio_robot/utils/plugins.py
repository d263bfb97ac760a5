"""Finding modules by entry point, and building the ones that a user chooses.

A package adds one with an entry point in the group ``spatio.modules``, which names a ``PluginSpec``.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from spatio_robot.errors import SpatioError

GROUP = "spatio.modules"
RECOMMENDED = "recommended"
MAX_CHOICE = 2000  # characters
Target = str | Callable[..., Any]  # a callable, or "package.module:name" to import it when needed


@dataclass(frozen=True)
class PluginSpec:
    """``uses`` maps a flag to the slot that the module then fills, and to what builds it.

    A builder's keyword arguments are the module's options, read by their annotations.
    """

    kind: str
    summary: str
    uses: Mapping[str, tuple[str, Target]] = field(default_factory=dict)
    evaluate: Target | None = None
    fit: Target | None = None
    paper: Target | None = None  # returns the "claim" of its paper, and the "rows" that test it
    recommended: bool = False  # whether ``--modules recommended`` turns it on


@dataclass(frozen=True)
class Choice:
    """``NAME[:key=value,...]``, as it was typed."""

    name: str
    options: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> Choice:
        if len(text) > MAX_CHOICE:
            raise SpatioError(f"A module's name and options are at most {MAX_CHOICE} characters.")
        name, _, listed = text.partition(":")
        options: dict[str, str] = {}
        for entry in filter(str.strip, listed.split(",")):
            key, equals, value = (part.strip() for part in entry.partition("="))
            key = key.replace("-", "_")
            if not (key and equals) or key in options:
                raise SpatioError(f"Cannot read {text!r}. Write NAME:key=value,other=value.")
            options[key] = value
        return cls(name.strip(), options)

    def __str__(self) -> str:
        listed = ",".join(f"{key}={value}" for key, value in sorted(self.options.items()))
        return f"{self.name}:{listed}".rstrip(":")

    def prepare(self, target: Target) -> Callable[..., Any]:
        """The target with these options, which are checked now."""
        with blamed_on(self.name):
            function = resolve_name(target) if isinstance(target, str) else target
            hints = get_type_hints(
                function.__init__ if inspect.isclass(function) else function, include_extras=True
            )
            parameters = inspect.signature(function).parameters.values()
        known = [
            parameter.name for parameter in parameters if parameter.default is not parameter.empty
        ]
        values = {}
        for key, text in self.options.items():
            if key not in known:
                takes = f"Choose from {', '.join(known)}." if known else "It takes none."
                raise SpatioError(f"{self.name} has no option {key!r}. {takes}")
            try:
                values[key] = TypeAdapter(hints.get(key, str)).validate_python(text)
            except ValidationError as error:
                raise SpatioError(
                    f"{self.name}, {key}={text}: {error.errors()[0]['msg']}."
                ) from error

        def call(*arguments: Any) -> Any:
            with blamed_on(self.name):
                return function(*arguments, **values)

        return call


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Whatever goes wrong meanwhile is reported under this module's name."""
    try:
        yield
    except SpatioError:
        raise
    except Exception as error:
        hint = ""
        if isinstance(error, ImportError) and _is_ours(name):
            hint = ' Install its libraries: pip install "spatio-robotics[research]"'
        raise SpatioError(f"The module {name} failed: {error!r:.300}.{hint}") from error


def _entries() -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)
    return found


def _is_ours(name: str) -> bool:
    return any(entry.module.startswith("spatio_research") for entry in _entries().get(name, ()))


def module_names() -> list[str]:
    return sorted(_entries())


def find_module(name: str) -> PluginSpec:
    entries = _entries().get(name)
    if not entries:
        raise SpatioError(f"There is no module {name!r}. Choose from {', '.join(module_names())}.")
    if len({entry.value for entry in entries}) > 1:
        sources = " and ".join(entry.value for entry in entries)
        raise SpatioError(f"Two modules are named {name}: {sources}. Uninstall one.")
    with blamed_on(name):
        module = entries[0].load()
        if not isinstance(module, PluginSpec):
            raise TypeError(f"{entries[0].value} is not a spatio_robot.PluginSpec")
    return module


def flags_for(texts: Iterable[str], slots: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield a flag for each module that is chosen without one, by the first of its uses that has a slot.

    "recommended" stands for those of Spatio's own recommended modules that have one of the ``slots``.
    """
    for text in texts:
        is_set = text.strip() == RECOMMENDED
        for own in filter(_is_ours, module_names()) if is_set else [text]:
            module = find_module(Choice.parse(own).name)
            usable = [flag for flag, (slot, _) in module.uses.items() if slot in slots]
            if not is_set:
                yield next(iter([*usable, *module.uses]), "modules"), own
            elif usable and module.recommended:
                yield usable[0], own


def notes_of(modules: Iterable[Any]) -> dict[str, str]:
    """Return what each chosen module last did, by its name. That is its ``note``, if it keeps one."""
    return {
        one.module_name: str(getattr(one.plugin, "note", "is on")) or "had nothing to do"
        for one in modules
        if isinstance(one, Blamed)
    }


class Blamed:
    """Stands in for a plug-in, so that a fault in any of its methods names it."""

    def __init__(self, name: str, plugin: Any) -> None:
        self.module_name, self.plugin = name, plugin

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") or attribute == "plugin":
            raise AttributeError(attribute)
        with blamed_on(self.module_name):
            value = getattr(self.plugin, attribute)
        return blamed_on(self.module_name)(value) if callable(value) else value


class Plugins:
    """The modules that were chosen for one command, built and sorted by slot."""

    def __init__(self, slots: Collection[str] = (), /, **chosen: Sequence[str] | None) -> None:
        """``slots`` are the command's. Each keyword is a flag, with what was given for it.

        The flag ``modules`` takes a module of any kind, or "recommended". A module that is also
        chosen by its own flag keeps the options that it has there.
        """
        self._slots: dict[str, list[Any]] = {}
        self._names: list[tuple[str, str]] = []
        flagless = sorted(chosen.pop("modules", None) or (), key=RECOMMENDED.__eq__)
        choices = [(flag, Choice.parse(one)) for flag in chosen for one in chosen[flag] or ()]
        for flag, text in flags_for(flagless, slots):
            if (choice := Choice.parse(text)).name not in (one.name for _, one in choices):
                choices.append((flag, choice))
        builders = []
        for flag, choice in choices:
            uses = find_module(choice.name).uses
            if flag not in uses:
                how = " or ".join(f"--{other}" for other in uses) or "spatio modules fit"
                raise SpatioError(f"{choice.name} is not for --{flag}. Use it with {how}.")
            slot, target = uses[flag]
            if slot not in slots:
                raise SpatioError(f"{choice.name} fills the {slot} slot, and there is none here.")
            builders.append((slot, choice, choice.prepare(target)))
        for slot, choice, build in builders:
            self._slots.setdefault(slot, []).append(Blamed(choice.name, build()))
            self._names.append((slot, str(choice)))

    def named(self, *slots: str) -> list[str]:
        """The choices for these slots, for a result to record."""
        return [name for slot, name in self._names if slot in slots]

    def notes(self) -> dict[str, str]:
        """Return what each module last did, by its name."""
        return notes_of(one for own in self._slots.values() for one in own)

    def all(self, slot: str) -> list[Any]:
        return self._slots.get(slot, [])

    def one(self, slot: str, default: Any) -> Any:
        chosen = self.all(slot)
        if len(chosen) > 1:
            names = " and ".join(plugin.module_name for plugin in chosen)
            raise SpatioError(f"{names} both fill the {slot} slot. Choose one.")
        return chosen[0] if chosen else default
