"""The user's choice of parser."""

from __future__ import annotations

from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from spatio_robot import SpatioError

from spatio_perception.parsing.parser import InstructionParser, LocalParser
from spatio_perception.parsing.remote import EndpointParser
from spatio_perception.parsing.verbs import KIND_OF
from spatio_perception.scene.plans import SKILL_GROUP


def _added_skills() -> list[str]:
    """Return the names of the skills that plug in, which are their verbs."""
    return sorted(entry_points(group=SKILL_GROUP).names - {*KIND_OF, "take_out", "stop"})


@cache
def default_parser() -> LocalParser:
    return LocalParser(skills=_added_skills())


def load_parser(name: str | None = None) -> InstructionParser:
    """Load the parser at an OpenAI-compatible ``URL#MODEL``, or in a tagger's folder.

    None gives the shipped parser.
    """
    if not name:
        return default_parser()
    if name.startswith(("http://", "https://")):
        from spatio_perception.answering.endpoint import Endpoint

        return EndpointParser(Endpoint(name).complete, default_parser())
    if not (Path(name) / "parser.json").is_file():
        raise SpatioError(
            f"There is no parser at {name}. Give URL#MODEL, or a folder from spatio train-parser."
        )
    return LocalParser(Path(name), _added_skills())
