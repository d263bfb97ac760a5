"""The default parser: a tagger gives each word its part, and rules put the parts together."""

from __future__ import annotations

import threading
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from spatio_perception.language.grammar import plural
from spatio_perception.language.names import NAMES
from spatio_perception.language.stopping import calls_for_stop, is_stop
from spatio_perception.language.text import clean_instruction, clean_text
from spatio_perception.model.shipped import WEIGHTS
from spatio_perception.parsing import checks, places
from spatio_perception.parsing.actions import actions_of
from spatio_perception.parsing.asides import without_asides
from spatio_perception.parsing.chunks import Chunk, chunks_of
from spatio_perception.parsing.clauses import Clause, clauses_of
from spatio_perception.parsing.errors import DeclinedError
from spatio_perception.parsing.referents import WORDS as REFERRING_WORDS
from spatio_perception.parsing.referents import Referents
from spatio_perception.parsing.spelling import Speller
from spatio_perception.parsing.steps import StepBuilder
from spatio_perception.parsing.tags import split_words
from spatio_perception.parsing.verbs import KIND_OF
from spatio_perception.scene.plans import MAX_STEPS, Referent, Step, TaskPlan

if TYPE_CHECKING:
    from spatio_perception.parsing.tagger import Tagger

_COMMONEST = "the put and then please pick place move take cube bowl plate ball could would".split()
_MOST_PLACES = 8  # in one clause


class InstructionParser(Protocol):
    def parse(self, instruction: str) -> TaskPlan:
        """Return the instruction's task plan, or a refusal that quotes the words at fault."""


STOP = TaskPlan((Step("stop"),))
STOP_AND_MORE = TaskPlan(
    reason='A sentence with "stop" or the like in it only stops the arm. Say the rest by itself.'
)


TOO_LONG = TaskPlan(reason=f"That is over {MAX_STEPS} steps, which is the most that a plan has.")


def within_limit(steps: list[Step]) -> TaskPlan:
    return TOO_LONG if len(steps) > MAX_STEPS else TaskPlan(tuple(steps))


class LocalParser:
    """The default instruction parser, whose tagger is loaded on first use.

    ``skills`` holds the names of plug-in skills, which are also their verbs.
    """

    def __init__(self, folder: Path = WEIGHTS / "parser", skills: Collection[str] = ()) -> None:
        self._folder, self.skills = folder, tuple(skills)
        self._lock = threading.Lock()  # the tagger hooks its encoder for each pass

    @cached_property
    def _tagger(self) -> Tagger:
        from spatio_perception.parsing.tagger import Tagger

        return Tagger.load(self._folder)

    @cached_property
    def _speller(self) -> Speller:
        nouns = [word for name in NAMES for word in name.split()]
        own = [word for skill in self.skills for word in skill.split("_")]
        common = [*own, *checks.WORDS, *_COMMONEST, *REFERRING_WORDS, *places.WORDS, *KIND_OF]
        return Speller([*common, *nouns, *map(plural, nouns)], self._tagger.is_word)

    def parse(self, instruction: str) -> TaskPlan:
        text = clean_instruction(instruction)
        if is_stop(text):
            return STOP
        try:
            clauses = self._clauses(places.unpack_places(without_asides(text)))
            actions = actions_of(clauses, self.skills)
            if not (steps := StepBuilder(self._tagger.is_word).build(actions)):
                raise DeclinedError(text, "asks for nothing that the arm can do.")
        except DeclinedError as error:
            return TaskPlan(reason=str(error))
        return STOP_AND_MORE if calls_for_stop(text) else within_limit(steps)

    def referents(self, phrase: str, maker: Referents | None = None) -> list[Referent]:
        """Return what a noun phrase means, or raise ``DeclinedError``. "Two cubes" is two referents.

        Phrases that are read with one ``maker`` can mean the same thing.
        """
        text = clean_text(phrase).strip(".!? ")
        clause, *others = self._clauses(f"pick up {text}") or [Clause()]
        is_plain = (clause.verb, clause.particles) == (["pick"], ["up"])
        if others or not is_plain or clause.name is None or clause.fronted:
            raise DeclinedError(text, "does not name a thing.")
        return (maker or self.referent_maker()).each(clause.name, clause.places)

    def referent(self, phrase: str, maker: Referents | None = None) -> Referent:
        first, *more = self.referents(phrase, maker)
        if more:
            raise DeclinedError(phrase, "names more than one thing.")
        return first

    def referent_maker(self) -> Referents:
        return Referents(self._tagger.is_word)

    def _clauses(self, text: str) -> list[Clause]:
        clauses = clauses_of(self._chunks(text))
        for clause in clauses:
            if len(clause.fronted) + len(clause.places) > _MOST_PLACES:
                raise DeclinedError(clause.text, f"has over {_MOST_PLACES} places in it.")
        return clauses

    def _chunks(self, text: str) -> list[Chunk]:
        with self._lock:
            words = [self._speller.mend(word) for word in split_words(text)]
            return chunks_of(words, self._tagger.probabilities(words))
