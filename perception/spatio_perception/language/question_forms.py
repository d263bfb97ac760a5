"""The usual forms of questions that can be measured, as regular expressions over cleaned text.

Each group is a whole noun phrase, which may have places of its own: "the apple in the bowl".
"""

_TELL = "(?:what is|what's|what are|estimate|measure|give(?: me)?|) ?"
_THING = "((?:the|my|our|this|that|an?|any) [^,]+?)"
_VIEWER = "(?:the camera|the lens|me|us|here|the viewer)"
_IN, _ON = "(?:in|inside|inside of)", "(?:on|on top of)"
_RESTS = "(?:lying |sitting |standing |resting |)"
_WHAT = "(?:what is|what's|(?:what|which) (?:objects|things|items) are)"
_SIDE = "(?:to the |on the |further |)"
_NEARER = f"(?:nearer|closer|nearest|closest)(?: to {_VIEWER})?"
_FARTHER = f"(?:farther|further|farthest|furthest)(?: away)?(?: from {_VIEWER})?"
_WHICH, _EITHER = "(?:which|what)(?: one| object| point)? is", f"[,:]? {_THING} or {_THING}"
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
    "distance": f"how (?:far|far away|close) is {_THING} (?:from|to) {_THING}|"
    f"how far apart are {_THING} and {_THING}|"
    f"{_TELL}the distance (?:between {_THING} and|from {_THING} to) {_THING}",
    "range": f"how (?:far|far away) is {_THING}(?: away)?(?: from {_VIEWER})?|"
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
