"""Training templates of questions, by topic.

``{o}`` and ``{d}`` are two things, ``{p}`` is a plural, and ``{u}`` a unit of length.
"""

_SEEN = "(||||in the picture, |in this image, |from here, |as seen by the camera, |looking at the table, )"
_THERE = "(||| in the picture| in the image| on the table| here| in the scene)"
_LIES = "(is {o}|is {o}|is {o}|does {o} lie|does {o} sit|is {o} located|does {o} stand)"
_IN_UNITS = "(| in {u}| in {u}|, in {u}| measured in {u})"
_TELL = "(what is|what is|what's|estimate|measure|give|tell me|give me|can you tell me)"
_ROUGHLY = "(||||about |roughly |approximately )"
_VIEWER = "(the camera|the camera|the camera|me|us|the viewer|the lens)"
_NEARER, _FARTHER = "(nearer|closer)", "(farther|further|farther away|further away)"
_OR = "(,|:|) {o} or {d}?"


def _whether(relation: str) -> tuple[str, ...]:
    return (
        f"{_SEEN}{_LIES} {relation} {{d}}{_THERE}?",
        f"(is it true that|check if|would you say) {{o}} is {relation} {{d}}?",
    )


def _which(quality: str) -> tuple[str, ...]:
    return (
        f"{_SEEN}(which|which one|which object|what) (is|lies|sits) {quality}{_OR}",
        f"(of|between|out of) {{o}} and {{d}}(,|) which is {quality}?",
        f"is {{o}} or {{d}} {quality}?",
    )


QUESTIONS = {
    "side": (
        f"{_SEEN}{_LIES} (left or right|to the left or right|to the left or to the right|on the left or right|right or left) of {{d}}?",
        f"{_LIES} (left or right|to the left or right|to the left or the right|left of or right) of {{d}}{_THERE}?",
        "(tell me|say|decide|can you see) (if|whether) {o} (is|lies|sits) (to the |on the |)left or right of {d}",
        "(where|on which side) is {o} (relative to|compared to|with respect to|from) {d}(,|:) left or right?",
        "left or right(:|,) where is {o} (relative to|compared with|next to) {d}?",
        "(look at|consider|find) {o}. is it (to the |)(left or right|right or left) of {d}?",
    ),
    "depth": (
        f"{_SEEN}{_LIES} {_NEARER} or {_FARTHER} than {{d}}?",
        f"{_LIES} {_NEARER} (to or|or) {_FARTHER} from {_VIEWER} than {{d}}(| is)?",
        f"{_LIES} {_NEARER} to {_VIEWER} than {{d}}(,|) or {_FARTHER}?",
        f"(tell me|say|decide|can you see) (if|whether) {{o}} (is|lies|sits) ({_NEARER} or {_FARTHER}|{_FARTHER} or {_NEARER}) than {{d}}",
        f"{_NEARER} or {_FARTHER}(:|,) where is {{o}} (relative to|compared with|compared to) {{d}}?",
        f"(look at|consider|find) {{o}}. is it {_NEARER} or {_FARTHER} than {{d}}?",
    ),
    "count": (
        f"how many {{p}} (are there|are there|can you see|do you see|are visible|are|can be seen|do we have){_THERE}?",
        f"{_SEEN}how many {{p}}(| are there| do you find| are shown| appear| are in view)?",
        f"(count|count the|count the|count all the|please count the|tally the|total the|sum up the|enumerate the) {{p}}{_THERE}",
        f"(what is|what's|give|tell me|give me) the (number|total number|count) of {{p}}{_THERE}?",
        "(tell me|say|do you know) how many {p} (there are|you see|you can count|are here)",
    ),
    "distance": (
        f"{_ROUGHLY}how (far|far|far away|close) is {{o}} (from|from|to) {{d}}{_IN_UNITS}?",
        f"{_ROUGHLY}how (far apart|close together) are {{o}} and {{d}}{_IN_UNITS}?",
        f"{_TELL} the (distance|distance|separation|spacing) (between {{o}} and|from {{o}} to) {{d}}{_IN_UNITS}?",
        "how many {u} (is {o} from|lie between {o} and|is it from {o} to) {d}?",
        "in {u}(,|:) (how far is {o} from|what is the distance between {o} and) {d}?",
    ),
    "range": (
        f"{_ROUGHLY}how (far|far|far away|distant) is {{o}} from {_VIEWER}{_IN_UNITS}?",
        f"{_ROUGHLY}how far (away |off |)is {{o}}{_IN_UNITS}?",
        f"{_TELL} the distance (from {_VIEWER} to {{o}}|from {{o}} to {_VIEWER}|between {_VIEWER} and {{o}}|between {{o}} and {_VIEWER}|to {{o}}){_IN_UNITS}?",
        f"how many {{u}} (away |)is {{o}} from {_VIEWER}?",
        f"in {{u}}(,|:) how far is ({{o}} from {_VIEWER}|{_VIEWER} from {{o}})?",
    ),
    "width": (
        f"{_ROUGHLY}how (wide|wide|big|large|broad) is {{o}}{_IN_UNITS}?",
        f"{_TELL} the (width|width|size|diameter) of {{o}}{_IN_UNITS}?",
        "how many {u} (wide|across) is {o}?",
        "in {u}(,|:) (how wide is|what size is|what is the width of) {o}?",
    ),
    "height": (
        f"{_ROUGHLY}how (tall|high) is {{o}}{_IN_UNITS}?",
        f"{_TELL} the height of {{o}}{_IN_UNITS}?",
        "how many {u} (tall|high) is {o}?",
    ),
    "whether left": _whether("(left of|to the left of|on the left of|further left than)"),
    "whether right": _whether("(right of|to the right of|on the right of|further right than)"),
    "whether nearer": _whether(f"({_NEARER} than|{_NEARER} to {_VIEWER} than|in front of)"),
    "whether farther": _whether(f"({_FARTHER} than|{_FARTHER} from {_VIEWER} than|behind)"),
    "which left": _which("(on the left|further left|more to the left|leftmost)"),
    "which right": _which("(on the right|further right|more to the right|rightmost)"),
    "which nearer": _which(f"({_NEARER}|{_NEARER} to {_VIEWER}|nearest|closest|in front)"),
    "which farther": _which(f"({_FARTHER}|{_FARTHER} from {_VIEWER}|farthest|further back)"),
}
