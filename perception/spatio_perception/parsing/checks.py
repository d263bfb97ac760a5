"""Words that must never pass for filler, whatever the tagger makes of them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from spatio_perception.parsing.tags import FILLER, MORE, NAME_STARTS, NUMBERS, VERB

_ANYWHERE = {
    "condition": "if unless whenever when until till while provided assuming otherwise suppose whether",
    "time": "tomorrow later tonight yesterday noon midnight seconds minutes hours days o'clock",
    "negation": "not never no don't dont doesn't didn't won't can't cannot shouldn't mustn't isn't "
    "aren't nothing neither nor without",
    "correction": "instead rather oops wait",
    "statement": "already did",
    "detail": "or twice thrice times upside sideways upright",
}
_UNLESS_PLACED = (
    "left behind under underneath below beneath between beside near front inside into onto except "
    "away against red green blue yellow purple white black"
)
# Fixed ways to be polite, or to mark a sequence, in which those words decide nothing.
_IDIOMS = re.compile(
    r"(if|when) (possible|you (can|could|would|will|please|don't mind|are free|are ready|get a chance|"
    r"have a (moment|minute))|you're ready)(?! (see|find|reach|spot|fit|manage it)\b)|"
    r"(wonder\w*|lovely|great|nice|good|helpful|grateful|glad|appreciate it) if (you|u)|"
    r"(when|once) (that is|that's|you are|you're) (done|finished)|"
    r"(don't|do not|dont) (forget|hesitate|be afraid) to|why (not|don't you)|"
    r"without dropping it|(right|straight) away|into the air|and wait(?= \.| $)"
)
_KIND_OF = {word: kind for kind, words in _ANYWHERE.items() for word in words.split()}
WORDS = (*_KIND_OF, *_UNLESS_PLACED.split())
_SUBJECTS = {"i", "we", "he", "she", "they", "i've", "i'm", "i'll", "we've", "someone", "somebody"}
_AUXILIARIES = {"have", "has", "had", "just", "will", "am", "are", "is", "can", "always", "often"}


def overrule(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """Return the tags, with a fault for each word that the plan would otherwise leave out."""
    text = " ".join(words) + " "
    masked = _IDIOMS.sub(lambda match: re.sub(r"\S", "_", match[0]), text).split()
    checked = list(tags)
    for at, (word, tag) in enumerate(zip(masked, tags, strict=True)):
        is_number = word[0].isdigit()
        is_number |= word in NUMBERS and word != "one" and words[at - 1] != "step"
        if word in _KIND_OF and tag in (FILLER, VERB, MORE, *NAME_STARTS):
            checked[at] = _KIND_OF[word]
        elif tag == FILLER and (is_number or word in _UNLESS_PLACED.split()):
            checked[at] = "detail"
        elif tag == VERB and at == 0 and word.endswith("ed"):
            checked[at] = "statement"
        elif tag == VERB:
            start = at
            while start and words[start - 1] in _AUXILIARIES:
                start -= 1
            if start and words[start - 1] in _SUBJECTS:
                checked[start - 1 : at + 1] = ["statement"] * (at + 2 - start)
    return checked
