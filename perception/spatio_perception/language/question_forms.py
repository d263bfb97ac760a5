"""The usual forms of questions that can be measured, as regular expressions over cleaned text.

Each group is a whole noun phrase, which may have places of its own: "the apple in the bowl".
Other wordings are first brought to these forms by ``plainly``.
"""

import re

_TELL = "(?:what is|what's|what are|) ?"
_THING = "((?:the|my|our|this|that|an?|any) [^,]+?)"
_VIEWER = "(?:the camera|the lens|me|us|here|the viewer|you)"
_IN, _ON = "(?:in|inside|inside of)", "(?:on|on top of)"
_RESTS = "(?:lying |sitting |standing |resting |)"
_WHAT = "(?:what is|what's|(?:what|which) (?:objects|things|items) are)"
_SIDE = "(?:to the |on the |further |)"
_NEARER = f"(?:nearer|closer|nearest|closest)(?: to {_VIEWER})?"
_FARTHER = f"(?:farther|further|farthest|furthest)(?: away)?(?: from {_VIEWER})?"
_WHICH, _EITHER = (
    "(?:which|what)(?: one| object| point| item| thing)? is",
    f"[,:]? {_THING} or {_THING}",
)
_WORD = r"(?!(?:is|are|does|do|did|you|we|i|would|will|have|has|in|on|cm|mm|inches|\w*met(?:re|er)s)\b)[\w'-]+"
_NOUN = f"{_WORD}(?: {_WORD})?(?: {_WORD})?(?: of {_WORD}(?: {_WORD})?)?"
_PLACED = "(?:in|inside|on|next to|near|behind|in front of|left of|right of|to the) [^,]+"

# The first that fits is taken.
FORMS = {
    "camera-height": f"how (?:high|far) is the camera above the table|how high is the camera|"
    f"{_TELL}the (?:height of the camera|camera's height)(?: (?:above|over) the table)?",
    "nearest-range": "(?:how (?:far|far away|close|near) is|what is the distance to) "
    "the (?:nearest|closest) (?:surface|thing)(?: in view)?",
    "count": f"(?:how many|count(?: all)?(?: the)?|{_TELL}the number of) ({_NOUN})"
    f"(?: (?:are there|are visible|are|(?:can|do) you see))?(?: ({_PLACED}))?",
    "side": f"is {_THING} {_SIDE}(?:left or {_SIDE}right|right or {_SIDE}left) of {_THING}",
    "depth": f"is {_THING} (?:{_NEARER} or {_FARTHER}|{_FARTHER} or {_NEARER}) than {_THING}",
    "whether left": f"is {_THING} {_SIDE}left (?:of|than) {_THING}",
    "whether right": f"is {_THING} {_SIDE}right (?:of|than) {_THING}",
    "whether nearer": f"is {_THING} (?:{_NEARER} than|in front of) {_THING}",
    "whether farther": f"is {_THING} (?:{_FARTHER} than|behind) {_THING}",
    "which left": f"{_WHICH} (?:{_SIDE}left|leftmost){_EITHER}",
    "which right": f"{_WHICH} (?:{_SIDE}right|rightmost){_EITHER}",
    "which nearer": f"{_WHICH} {_NEARER}{_EITHER}",
    "which farther": f"{_WHICH} {_FARTHER}{_EITHER}",
    "which taller": f"{_WHICH} taller{_EITHER}",
    "which bigger": f"{_WHICH} (?:bigger|larger){_EITHER}",
    "which smaller": f"{_WHICH} smaller{_EITHER}",
    "whether taller": f"is {_THING} taller than {_THING}",
    "whether bigger": f"is {_THING} (?:bigger|larger) than {_THING}",
    "whether smaller": f"is {_THING} smaller than {_THING}",
    "distance": f"how (?:far|far away|close|near) is {_THING} (?:away from|from|to) {_THING}|"
    f"how (?:far apart|close together) are {_THING} and {_THING}|"
    f"{_TELL}the distance (?:between {_THING} and|from {_THING} to) {_THING}",
    "range": f"how (?:far|far away) is {_THING}(?: away)?(?: from {_VIEWER})?|"
    f"how (?:close|near) is {_THING} to {_VIEWER}|"
    f"{_TELL}the distance (?:from {_VIEWER} to|to|between {_VIEWER} and) {_THING}",
    "height": f"(?:how (?:tall|high) is|{_TELL}the height of) {_THING}",
    "width": f"(?:how wide is|{_TELL}the (?:width|diameter) of) {_THING}",
    "length": f"(?:how long is|{_TELL}the length of) {_THING}",
    "size": f"(?:how (?:big|large) is|what size is|{_TELL}the (?:size|dimensions) of) {_THING}",
    "what in": f"{_WHAT} {_IN} {_THING}",
    "what on": f"{_WHAT} {_RESTS}{_ON} {_THING}",
    # "Is there any water in the glass?" is not about an object.
    "whether in": f"is (?:there )?(?!any ){_THING} {_RESTS}{_IN} {_THING}",
    "whether on": f"is (?:there )?(?!any ){_THING} {_RESTS}{_ON} {_THING}",
}
# Another wording is taken to be on a topic only if it has these words, by the topic's last word.
# A NUL stands for a thing's name.
CUES = {
    "name": "^\0$",
    "count": "(how many|count|number|tally|total|sum|add|enumerate)( up| all| of| the)* \0",
    "side": "left.*right|right.*left",
    "depth": "(near|clos).*f[au]rth|f[au]rth.*(near|clos)",
    "left": "left",
    "right": "right",
    "nearer": "near|clos|front",
    "farther": "f[au]rth|behind|back",
    "distance": "far|distan|apart|clos|separat|spacing|way|between|from",
    "range": "far|distan|way|from",
    "width": "wid|broad|diameter|across",
    "height": "tall|high|height",
}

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
_PAIR = f"{_THING} (?:and|or) {_THING}"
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
        (f"^(?:whether|if) {_THING} (?<!that )(?<!which )(?:is|are|lies|sits|stands) ", r"is \1 "),
        ("^(?:whether|if) there is ", "is there "),
        (f"^({_HOW}|what size|what) {_THING} (?<!that )(is|are)( from .+| to .+|)$", r"\1 \3 \2\4"),
        (f"^({_HOW} |)(?:does|do) {_THING} {_LIE}(?: to be)?(?= {_AFTER_VERB}\\b|$)", r"\1is \2"),
        (f"^(which\\b.*?) {_LIE}s(?: to be)? (?={_RELATION})", r"\1 is "),
        (f"(?<! that is)(?<! which is) {_POSED}(?= {_RELATION}| from| in front| behind|$)", ""),
        (f"^{_THING} (is|are) ({_HOW})( from .+|)$", r"\3 \2 \1\4"),
        (f"^{_THING}{_BREAK}({_HOW} is) it\\b", r"\2 \1"),
        (f"^{_THING}{_BREAK}is it ", r"is \1 "),
        # Comparisons.
        (f"^{_COMPARED} {_THING}, (is .+)$", r"\2 compared to \1"),
        (f"^(is .+ (?:left|right)),? {_COMPARED} ", r"\1 of "),
        (f"^(is .+ {_RELATION}.*?),? {_COMPARED} ", r"\1 than "),
        (
            f"^(is .+ (?:left|right)) of {_THING},? or ({_SIDE}(?:left|right))(?: of it)?$",
            r"\1 or \3 of \2",
        ),
        (r"^(is .+) in front of or behind ", r"\1 nearer or farther than "),
        (r"^(is .+) behind or in front of ", r"\1 nearer or farther than "),
        (r"^(is .+ than .+) is$", r"\1"),
        (
            f"^which side of {_THING} is {_THING}(?: on)?(?:, left or right)?$",
            r"is \2 left or right of \1",
        ),
        (r"^which of (?:the|these|those)(?: two)?(?: objects| things| items)? is\b", "which is"),
        (f"^which (?:one )?of {_PAIR} is ({_RELATION}[^,]*)$", r"which is \3, \1 or \2"),
        (f"^(?:of |out of |between |){_PAIR}{_BREAK}({_WHICH} [^,]+)$", r"\3, \1 or \2"),
        (
            f"^is {_THING} or {_THING} ({_NEARER}|{_FARTHER}|{_SIDE}(?:left|right)|taller|bigger|larger|smaller)$",
            r"which is \3, \1 or \2",
        ),
        (f"^({_WHICH}) the ({_RELATION})(?: one)?", r"\1 \2"),
        (f"^({_WHICH} [^,]+?){_BREAK}(?=.* or )", r"\1, "),
        # Measures that are named by a noun.
        (f"^(?:what is |)(?={_EXTENT} of|{_GAP} (?:between|from|to)|number of)", "the "),
        (f"^(?:what is |what are |){_THING}'s ({_EXTENT})$", r"the \2 of \1"),
        (f"^what ({_EXTENT}) (?:is|does|do) {_THING}(?: have)?$", r"the \1 of \2"),
        (f"^(?:(?:what|how (?:big|large|wide)) is |)the {_GAP} between", "the distance between"),
        ("^(?:what|how much) distance (?:is there |is |lies )?between", "the distance between"),
        (
            f"^(?:what distance|how far) separates {_THING} (?:and|from) ",
            r"the distance between \1 and ",
        ),
        ("^how far (?:is it |it is |)(?=from .+ to |between |to )", "the distance "),
        (f"^({_HOW}) from ({_VIEWER}|{_THING}) is {_THING}$", r"\1 is \4 from \2"),
        (f"^(?:at )?what distance is {_THING}", r"how far is \1"),
        (f"^(?:what is |)the distance of {_THING} (?:from|to) ", r"how far is \1 from "),
        (f"^(?:what is |){_THING}'s distance (?:from|to) ", r"how far is \1 from "),
        (
            f"^(?:what is |)the distance (?:from|between) {_THING} (?:to|and) {_VIEWER}$",
            r"how far is \1",
        ),
        (
            f"^how far(?: away)? (?:am i|are you|are we|is the camera) from {_THING}$",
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
            f"^((?:how many|count|(?:what is )?the number of) .+?)(?: that)? {_SEEN}(?: here)?(?= {_PLACED}$|$)",
            r"\1",
        ),
        (f"^(how many .+ are) {_POSED}(?= (?:in|on|inside) )", r"\1"),
        (f"^what does {_THING} (?:contain|have in it|have inside)$", r"what is in \1"),
        (f"^does {_THING} contain {_THING}$", r"is \2 in \1"),
        (f"^what (?:is there|(?:can|do) you see|(?:object|item) is) (?={_IN} |{_ON} )", "what is "),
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
