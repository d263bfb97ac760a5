"""Rewriting the many ways of asking a question into its usual form."""

import re

from spatio_perception.language.question_forms import (
    FARTHER,
    IN,
    NEARER,
    ON,
    PLACED,
    SIDE,
    THING,
    VIEWER,
    WHICH,
)

_PICTURE = "(?:the|this|my|your) (?:picture|image|photo|photograph|scene|view|frame|shot)"
_VIEWPOINT = (
    f"(?:in|from|based on|judging (?:by|from)|going by|according to|using|given|"
    f"(?:take a |have a )?look(?:ing)? at) {_PICTURE}|"
    "(?:as )?(?:seen|viewed) (?:from|by) (?:here|the camera)|"
    "from (?:the camera's|this|my|your|our) (?:point of view|viewpoint|perspective|view|angle)"
)
_HEDGE = "please|roughly|approximately|exactly|precisely|currently|actually|altogether"
# A framing clause has only such words, so no thing, place or other topic can be lost with it.
_CHAT = (
    f"{_HEDGE}|hi|hey|hello|ok|okay|so|now|well|um|just|quick|quickly|question|sorry|excuse|thanks|"
    "thank|kindly|i|i'm|i'd|i've|we|me|us|you|am|can|could|would|will|do|like|love|want|need|to|"
    "know|tell|say|let|help|wonder|wondering|was|curious|curiosity|out|think|reckon|guess|check|"
    "see|find|work|figure|determine|decide|estimate|measure|calculate|compute|report|give|state|"
    "provide|get|judge|confirm|any|idea|happen|possible|mind|telling|able|by chance|of curiosity|"
    "(?:a|an|your) (?:(?:quick|rough|best|short) )?(?:question|guess|estimate|answer|look)(?: of)?"
)
_FRAME = f"(?:{_VIEWPOINT}|{_CHAT})"
_ASIDE = (
    f"(?:{_FRAME}|about|if|for|in total|in all|more or less|or so|or not|yes or no|true or false|"
    "right now|at the moment|is (?:fine|enough)|be brief|briefly|on (?:the|this) (?:table|desk))"
)
_BREAK = "(?:[,:;.?!]| [-\u2013\u2014]) "
_STARTS = "how|what|what's|which|is|are|does|whether|if|count|the|of|between|compared|relative"
_OPENING = re.compile(
    f"^(?:{_ASIDE}(?: {_ASIDE})*{_BREAK}|(?:(?:{_FRAME}|about) )+(?=(?:{_STARTS})\\b))"
)
_CLOSING = re.compile(
    f"(?:{_BREAK}{_ASIDE}(?: {_ASIDE})*| \\({_ASIDE}(?: {_ASIDE})*\\)|"
    f" (?:{_HEDGE}|for me|in total|in all|or not|right now|at the moment|if you can|{_VIEWPOINT}))$"
)
_POSED = "(?:located|positioned|placed|situated|sitting|lying|standing|resting)"
_LIE = "(?:lie|sit|stand|rest|appear|seem|look)"
_RELATION = (
    "(?:nearer|closer|nearest|closest|farther|further|farthest|furthest|taller|bigger|larger|"
    "smaller|leftmost|rightmost|(?:to|on) the (?:left|right)|left|right)"
)
_AFTER_VERB = f"(?:{_RELATION}|more|in|inside|on|behind|from)"
_COMPARED = "(?:compared (?:to|with)|relative to|with respect to|in relation to)"
_EXTENT = "(?:height|width|length|size|diameter|dimensions)"
_HOW = "how (?:far apart|far away|far|close|near|tall|high|wide|long|big|large)"
_GAP = "(?:distance|gap|separation|spacing)"
_PAIR = f"{THING} (?:and|or) {THING}"
_SEEN = (
    "(?:(?:are|is) there|there are|are (?:visible|present|shown|in view|in sight)|can be seen|"
    "(?:(?:can|do) )?(?:you|i|we) (?:can )?(?:see|spot|count|find)|(?:do )?(?:i|we) have)"
)
# Each rule keeps every thing that is named. They are applied in this order.
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        # Words that add nothing.
        (f" (?:{_HEDGE}|do you (?:think|reckon)|would you (?:say|estimate|guess))(?= )", ""),
        (r"^what's\b", "what is"),
        (
            f"the (?:approximate|rough|exact|estimated|total|overall|straight-line) "
            f"(?={_EXTENT}|{_GAP}|number)",
            "the ",
        ),
        (r"\b(left|right)(?:[- ]hand)? side\b(?= of| or|,|$)", r"\1"),
        (r"\b(?:more|farther|further|furthest|farthest) (?:to the )?(left|right)\b", r"further \1"),
        (r"\bf[au]rther back\b", "farther"),
        # Indirect questions and other verbs.
        ("^(?:is it (?:true|the case|correct) that|am i right that) ", "whether "),
        (f"^(?:whether|if) {THING} (?<!that )(?<!which )(?:is|are|lies|sits|stands) ", r"is \1 "),
        ("^(?:whether|if) there is ", "is there "),
        (f"^({_HOW}|what size|what) {THING} (?<!that )(is|are)( from .+| to .+|)$", r"\1 \3 \2\4"),
        (f"^({_HOW} |)(?:does|do) {THING} {_LIE}(?: to be)?(?= {_AFTER_VERB}\\b|$)", r"\1is \2"),
        (f"^(which\\b.*?) {_LIE}s(?: to be)? (?={_RELATION})", r"\1 is "),
        (f"(?<! that is)(?<! which is) {_POSED}(?= {_RELATION}| from| in front| behind|$)", ""),
        (f"^{THING} (is|are) ({_HOW})( from .+|)$", r"\3 \2 \1\4"),
        (f"^{THING}{_BREAK}({_HOW} is) it\\b", r"\2 \1"),
        (f"^{THING}{_BREAK}is it ", r"is \1 "),
        # Comparisons.
        (f"^{_COMPARED} {THING}, (is .+)$", r"\2 compared to \1"),
        (f"^(is .+ (?:left|right)),? {_COMPARED} ", r"\1 of "),
        (f"^(is .+ {_RELATION}.*?),? {_COMPARED} ", r"\1 than "),
        (
            f"^(is .+ (?:left|right)) of {THING},? or ({SIDE}(?:left|right))(?: of it)?$",
            r"\1 or \3 of \2",
        ),
        (r"^(is .+) in front of or behind ", r"\1 nearer or farther than "),
        (r"^(is .+) behind or in front of ", r"\1 nearer or farther than "),
        (r"^(is .+ than .+) is$", r"\1"),
        (
            f"^which side of {THING} is {THING}(?: on)?(?:, left or right)?$",
            r"is \2 left or right of \1",
        ),
        (r"^which of (?:the|these|those)(?: two)?(?: objects| things| items)? is\b", "which is"),
        (f"^which (?:one )?of {_PAIR} is ({_RELATION}[^,]*)$", r"which is \3, \1 or \2"),
        (f"^(?:of |out of |between |){_PAIR}{_BREAK}({WHICH} [^,]+)$", r"\3, \1 or \2"),
        (
            f"^is {THING} or {THING} ({NEARER}|{FARTHER}|{SIDE}(?:left|right)|taller|bigger|larger|smaller)$",
            r"which is \3, \1 or \2",
        ),
        (f"^({WHICH}) the ({_RELATION})(?: one)?", r"\1 \2"),
        (f"^({WHICH} [^,]+?){_BREAK}(?=.* or )", r"\1, "),
        # Measures that are named by a noun.
        (f"^(?:what is |)(?={_EXTENT} of|{_GAP} (?:between|from|to)|number of)", "the "),
        (f"^(?:what is |what are |){THING}'s ({_EXTENT})$", r"the \2 of \1"),
        (f"^what ({_EXTENT}) (?:is|does|do) {THING}(?: have)?$", r"the \1 of \2"),
        (f"^(?:(?:what|how (?:big|large|wide)) is |)the {_GAP} between", "the distance between"),
        ("^(?:what|how much) distance (?:is there |is |lies )?between", "the distance between"),
        (
            f"^(?:what distance|how far) separates {THING} (?:and|from) ",
            r"the distance between \1 and ",
        ),
        ("^how far (?:is it |it is |)(?=from .+ to |between |to )", "the distance "),
        (f"^({_HOW}) from ({VIEWER}|{THING}) is {THING}$", r"\1 is \4 from \2"),
        (f"^(?:at )?what distance is {THING}", r"how far is \1"),
        (f"^(?:what is |)the distance of {THING} (?:from|to) ", r"how far is \1 from "),
        (f"^(?:what is |){THING}'s distance (?:from|to) ", r"how far is \1 from "),
        (
            f"^(?:what is |)the distance (?:from|between) {THING} (?:to|and) {VIEWER}$",
            r"how far is \1",
        ),
        (
            f"^how far(?: away)? (?:am i|are you|are we|is the camera) from {THING}$",
            r"how far is \1",
        ),
        (
            "^how (?:far(?: apart| away)?|close|near) (are .+) (?:from|to) (?:each other|one another)$",
            r"how far apart \1",
        ),
        (f"^({_HOW}) are (?!.* and )", r"\1 is "),
        ("^(how tall is .+) from (?:top to bottom|bottom to top)$", r"\1"),
        ("^(how wide is .+) (?:across|from side to side)$", r"\1"),
        ("^(how long is .+) from end to end$", r"\1"),
        # Counts and contents.
        (
            "^(?:count(?: up)? (?:how many|the number of)|(?:count|tally) up(?: all)?(?: the)?) ",
            "how many ",
        ),
        ("^(?:what is |)the count of ", "how many "),
        (
            f"^((?:how many|count|(?:what is )?the number of) .+?)(?: that)? {_SEEN}(?: here)?(?= {PLACED}$|$)",
            r"\1",
        ),
        (f"^(how many .+ are) {_POSED}(?= (?:in|on|inside) )", r"\1"),
        (f"^what does {THING} (?:contain|have in it|have inside)$", r"what is in \1"),
        (f"^does {THING} contain {THING}$", r"is \2 in \1"),
        (f"^what (?:is there|(?:can|do) you see|(?:object|item) is) (?={IN} |{ON} )", "what is "),
    )
]


def plainly(text: str) -> str:
    """Return a cleaned question as a direct one, without the clauses that only frame it."""
    before = None
    while text != before:
        before = text
        text = _CLOSING.sub("", _OPENING.sub("", text.strip(".?!,: ")))
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return text
