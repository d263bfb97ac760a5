"""The usual forms of questions that can be measured, as regular expressions over cleaned text.

Each group is a whole noun phrase, which may have places of its own: "the apple in the bowl".
Other wordings are first brought to these forms by ``plainly``.
"""

_TELL = "(?:what is|what's|what are|) ?"
THING = "((?:the|my|our|this|that|an?|any) [^,]+?)"
VIEWER = "(?:the camera|the lens|me|us|here|the viewer|you)"
IN, ON = "(?:in|inside|inside of)", "(?:on|on top of)"
_RESTS = "(?:lying |sitting |standing |resting |)"
_WHAT = "(?:what is|what's|(?:what|which) (?:objects|things|items) are)"
SIDE = "(?:to the |on the |further |)"
NEARER = f"(?:nearer|closer|nearest|closest)(?: to {VIEWER})?"
FARTHER = f"(?:farther|further|farthest|furthest)(?: away)?(?: from {VIEWER})?"
WHICH, _EITHER = (
    "(?:which|what)(?: one| object| point| item| thing)? is",
    f"[,:]? {THING} or {THING}",
)
_WORD = r"(?!(?:is|are|does|do|did|you|we|i|would|will|have|has|in|on|cm|mm|inches|\w*met(?:re|er)s)\b)[\w'-]+"
_NOUN = f"{_WORD}(?: {_WORD})?(?: {_WORD})?(?: of {_WORD}(?: {_WORD})?)?"
PLACED = "(?:in|inside|on|next to|near|behind|in front of|left of|right of|to the) [^,]+"

# The first that fits is taken.
FORMS = {
    "camera-height": f"how (?:high|far) is the camera above the table|how high is the camera|"
    f"{_TELL}the (?:height of the camera|camera's height)(?: (?:above|over) the table)?",
    "nearest-range": "(?:how (?:far|far away|close|near) is|what is the distance to) "
    "the (?:nearest|closest) (?:surface|thing)(?: in view)?",
    "count": f"(?:how many|count(?: all)?(?: the)?|{_TELL}the number of) ({_NOUN})"
    f"(?: (?:are there|are visible|are|(?:can|do) you see))?(?: ({PLACED}))?",
    "side": f"is {THING} {SIDE}(?:left or {SIDE}right|right or {SIDE}left) of {THING}",
    "depth": f"is {THING} (?:{NEARER} or {FARTHER}|{FARTHER} or {NEARER}) than {THING}",
    "whether left": f"is {THING} {SIDE}left (?:of|than) {THING}",
    "whether right": f"is {THING} {SIDE}right (?:of|than) {THING}",
    "whether nearer": f"is {THING} (?:{NEARER} than|in front of) {THING}",
    "whether farther": f"is {THING} (?:{FARTHER} than|behind) {THING}",
    "which left": f"{WHICH} (?:{SIDE}left|leftmost){_EITHER}",
    "which right": f"{WHICH} (?:{SIDE}right|rightmost){_EITHER}",
    "which nearer": f"{WHICH} {NEARER}{_EITHER}",
    "which farther": f"{WHICH} {FARTHER}{_EITHER}",
    "which taller": f"{WHICH} taller{_EITHER}",
    "which bigger": f"{WHICH} (?:bigger|larger){_EITHER}",
    "which smaller": f"{WHICH} smaller{_EITHER}",
    "whether taller": f"is {THING} taller than {THING}",
    "whether bigger": f"is {THING} (?:bigger|larger) than {THING}",
    "whether smaller": f"is {THING} smaller than {THING}",
    "distance": f"how (?:far|far away|close|near) is {THING} (?:away from|from|to) {THING}|"
    f"how (?:far apart|close together) are {THING} and {THING}|"
    f"{_TELL}the distance (?:between {THING} and|from {THING} to) {THING}",
    "range": f"how (?:far|far away) is {THING}(?: away)?(?: from {VIEWER})?|"
    f"how (?:close|near) is {THING} to {VIEWER}|"
    f"{_TELL}the distance (?:from {VIEWER} to|to|between {VIEWER} and) {THING}",
    "height": f"(?:how (?:tall|high) is|{_TELL}the height of) {THING}",
    "width": f"(?:how wide is|{_TELL}the (?:width|diameter) of) {THING}",
    "length": f"(?:how long is|{_TELL}the length of) {THING}",
    "size": f"(?:how (?:big|large) is|what size is|{_TELL}the (?:size|dimensions) of) {THING}",
    "what in": f"{_WHAT} {IN} {THING}",
    "what on": f"{_WHAT} {_RESTS}{ON} {THING}",
    # "Is there any water in the glass?" is not about an object.
    "whether in": f"is (?:there )?(?!any ){THING} {_RESTS}{IN} {THING}",
    "whether on": f"is (?:there )?(?!any ){THING} {_RESTS}{ON} {THING}",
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
