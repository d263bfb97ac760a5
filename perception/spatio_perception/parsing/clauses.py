"""Grouping chunks into clauses, each with at most one verb, in the order in which they are to be done."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from spatio_perception.parsing.chunks import Chunk, join_words
from spatio_perception.parsing.errors import DeclinedError, fault
from spatio_perception.parsing.places import LINKS, Place, places_in
from spatio_perception.parsing.tags import FILLER, GETS, PARTICLE, PLACE, VERB
from spatio_perception.parsing.verbs import BASE_OF

_ENDS = {".", ";", "!", "?", "then", "next", "afterwards", "finally", "lastly"}
_JOINS = {",", "and", "&", ":", "-", "but", "before", "after"}
_REQUESTS = {*"want need like be gets get have expect love prefer sure ensure you needed".split()}


@dataclass
class Clause:
    """The words between two joining words or marks, such as "and" or a comma.

    ``fronted`` places come before the name, and ``places`` after it.
    """

    lead: list[str] = field(default_factory=list)  # the joins and fillers before its first part
    fillers: list[str] = field(default_factory=list)  # and those after that
    verb: list[str] = field(default_factory=list)
    particles: list[str] = field(default_factory=list)
    name: Chunk | None = None
    fronted: list[Place] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    words: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return join_words(self.words)

    @property
    def starts_afresh(self) -> bool:
        """Whether a full stop, a "then" or the like parts it from the clause before."""
        return not _ENDS.isdisjoint(self.lead)


def clauses_of(chunks: Sequence[Chunk]) -> list[Clause]:
    clauses, pending = [Clause()], list(chunks)
    describes = False
    while pending:
        chunk, clause = pending.pop(0), clauses[-1]
        word = chunk.words[0]
        if chunk.tag == FILLER:
            if clause.words and word in _ENDS | _JOINS:
                clauses.append(clause := Clause())
            (clause.fillers if clause.words else clause.lead).append(word)
            describes = word in ("that", "which") or (describes and word in LINKS)
            describes &= clause.name is not None
            continue
        if chunk.tag == VERB and _is_link(chunk, clause, pending, describes):
            describes = True
            continue
        if chunk.tag == VERB and clause.verb and clause.verb != ["let"]:
            clauses.append(clause := Clause())
        clause.words += chunk.words
        if chunk.tag == VERB:
            clause.verb += chunk.words
        elif chunk.tag == PARTICLE:
            clause.particles += chunk.words
        elif chunk.tag == PLACE:
            places = _anchored(places_in(chunk, describes), pending, clause)
            (clause.places if clause.name or clause.verb else clause.fronted).extend(places)
        elif chunk.tag == GETS and clause.name and _is_filled(clause, pending):
            clause.verb = clause.verb and ["put"]
            clause.fronted.append(Place("to", "to", anchors=(clause.name,)))
            clause.name = None
        elif chunk.is_name and clause.name is None:
            clause.fronted += clause.places
            clause.name, clause.places = chunk, []
        else:
            raise DeclinedError(chunk.text, "has no part in what is asked.")
        describes = False
    if not clauses[-1].words:  # what trails the last clause counts as its own
        trailing = clauses.pop()
        if clauses:
            clauses[-1].fillers += trailing.lead
    return _in_order(clauses)


def _is_filled(clause: Clause, pending: Sequence[Chunk]) -> bool:
    is_reversed = clause.verb in ([], ["fill"], ["top"], ["load"], ["crown"])
    return is_reversed and not clause.places and bool(pending) and pending[0].is_name


def _is_link(verb: Chunk, clause: Clause, pending: Sequence[Chunk], describes: bool) -> bool:
    """Return whether a verb only says where a thing is, as in "the cube placed near the bowl"."""
    word = verb.words[0]
    if not (clause.name and pending and pending[0].tag == PLACE and word in LINKS):
        return False
    is_asked = not _REQUESTS.isdisjoint([*clause.lead, *clause.fillers]) and word in BASE_OF
    later = next((one for one in pending if one.tag == VERB or one.text in _ENDS | _JOINS), None)
    return (
        describes or bool(clause.verb) or not is_asked or (later is not None and later.tag == VERB)
    )


def _anchored(places: list[Place], pending: list[Chunk], clause: Clause) -> list[Place]:
    """Give the last place the names that follow it, taking them from ``pending``."""
    for place, following in itertools.pairwise(places):
        if not place.is_bare and place.relation not in ("in", "on", "out"):
            raise DeclinedError(
                f"{place.words} {following.words}", "is no place that the skills know."
            )
    if not (places and pending and pending[0].is_name):
        return places
    last = places[-1]
    if last.is_bare and not (
        clause.name and last.relation in ("left_of", "right_of", "in_front_of")
    ):
        return places
    anchors = [pending.pop(0)]
    is_joined = len(pending) > 1 and pending[0].text in ("and", "&") and pending[1].is_name
    if is_joined and last.relation in ("between", "middle_of"):
        anchors.append(pending[1])
        del pending[:2]
    clause.words += " and ".join(anchor.text for anchor in anchors).split()
    return [*places[:-1], replace(last, anchors=tuple(anchors), is_bare=False)]


def _in_order(clauses: list[Clause]) -> list[Clause]:
    """Reorder clauses by "before", "after" and "first".

    Each of those words applies up to the end of its sentence, or up to a "then".
    """
    sentences: list[list[Clause]] = []
    for clause in clauses:
        if not sentences or clause.starts_afresh:
            sentences.append([])
        sentences[-1].append(clause)
    groups: list[list[Clause]] = []
    for sentence in sentences:
        marked = [
            at for at, clause in enumerate(sentence) if _order_word(clause, at or len(groups))
        ]
        if not marked:
            groups.append(sentence)
            continue
        at, word = marked[0], _order_word(sentence[marked[0]], marked[0] or len(groups))
        if len(marked) > 1 or word == "last":
            raise DeclinedError(
                word, 'leaves the order in doubt. Say the steps in order, with "then".'
            )
        head, tail = sentence[:at], sentence[at:]
        if word in ("before", "after") and not tail[0].verb:
            raise fault(f"{word} {tail[0].text}", "time")
        if word in ("before", "after") and not head:
            end = next((n for n, one in enumerate(tail) if n and "," in one.lead), 1)
            head, tail = tail[end:], tail[:end]
            if not head:
                raise fault(f"{word} {tail[0].text}", "time")
        for part in filter(None, (head, tail)):
            part[0].lead.append("then")
        groups += [head] if head else []
        position = {"before": len(groups), "first": 0}.get(word, len(groups) - 1)
        groups.insert(position, tail)
    for clause in clauses[-1:]:
        if {"before", "after"}.intersection(clause.fillers):
            raise fault(join_words(clause.fillers).strip(",.!? "), "time")
    return [clause for group in groups for clause in group]


def _order_word(clause: Clause, earlier: int) -> str:
    """Return the word, such as "before", that moves a clause out of its spoken order, or "".

    ``earlier`` is zero for the first clause.
    """
    lead = f" {' '.join(clause.lead)} "
    for word in ("that", "this", "which"):
        lead = lead.replace(f" after {word} ", " ").replace(f" before {word} ", " earlier ")
    words = [*lead.split(), *clause.fillers]
    if not earlier and "last" in clause.fillers:
        return "last"
    if earlier and {"first", "firstly", "start", "begin", "initially"} & set(words):
        return "first"
    if earlier and {"beforehand", "earlier"} & set(words):
        return "earlier"
    return next((word for word in ("before", "after") if word in lead.split()), "")
