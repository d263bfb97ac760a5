"""From the reader's view of an instruction to an intent."""

from __future__ import annotations

import re
from collections.abc import Callable

from spatio_perception.language.reading import Phrase, Reading
from spatio_perception.language.text import clean_text
from spatio_perception.scene.world import Intent

Understand = Callable[[str], Reading | None]


def allows_any(phrase: str) -> bool:
    """Return whether any one of several things will do, as for "a cube"."""
    return bool(re.match(r"(an?|any|some|one) ", phrase.lower()))


def intent_of(instruction: str, understand: Understand) -> tuple[Intent, dict[str, Phrase | None]]:
    """Return what is asked for, and the phrases to look for, by their text."""
    clean_text(instruction)
    clauses = [part for part in instruction.split(";") if any(map(str.isalnum, part))]
    if len(clauses) > 1:
        steps = [_clause(clause.strip(), understand) for clause in clauses]
        # "Take the cube; put it in the bowl" is one move, and neither half is a whole one.
        if all(step.verb == "put" for step, _ in steps):
            intents = tuple(step for step, _ in steps)
            unknown = tuple(phrase for step in intents for phrase in step.unknown)
            phrases = {text: phrase for _, own in steps for text, phrase in own.items()}
            return Intent(instruction, "sort", None, None, unknown, steps=intents), phrases
        if sum(step.verb == "put" for step, _ in steps) > 1:
            return Intent(instruction, None, None, None), {}
    return _clause(instruction, understand)


def _clause(instruction: str, understand: Understand) -> tuple[Intent, dict[str, Phrase | None]]:
    reading = understand(instruction)
    target, destination = (reading.object, reading.destination) if reading else (None, None)
    if not (reading and target and reading.verb == ("put" if destination else "lift")):
        return Intent(instruction, None, None, None), {}
    phrases = [target, destination] if destination else [target]
    intent = Intent(
        instruction,
        reading.verb,
        target.text,
        destination.text if destination else None,
        unknown=tuple(phrase.text for phrase in phrases if not phrase.known),
        by_place=any(phrase.relation != "none" for phrase in phrases),
    )
    return intent, {phrase.text: phrase for phrase in phrases}
