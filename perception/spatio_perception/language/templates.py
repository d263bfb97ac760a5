"""Training templates of instructions and phrases.

``{o}`` is the object, ``{d}`` the destination and ``{to}`` a preposition that suits it. ``{x}`` is
a thing with no role, and ``{p}`` a plural.
"""

_TAKE = "(pick up|take|grab|get|grasp|fetch|lift|pick|lift up|find|collect|grip|seize|snatch|retrieve|locate|scoop up)"
_RAISE = "(pick up|lift|lift up|raise|raise up|grab|grasp|take|get|hold|hold up|pick|grip|fetch|elevate|hoist|seize|retrieve|snatch|scoop up|grab hold of|take hold of|get hold of)"
_PUT = "(put|place|set|drop|move|lay|stack|put down|set down|deposit|position|transfer|bring|carry|leave|rest|pop|stick|load|take|lower|pile|balance|shift|get|sit|stand|park|plop|insert|deliver|stow|store|add|relocate)"
_PUT_IT = "(put it|place it|set it|drop it|move it|lay it|stack it|set it down|put it down|leave it|release it|let it go|lower it|rest it|carry it|bring it|put that|deposit it|balance it)"
_THEN = "( and|, then| and then|, and| then|;|.|. then|. now|, and after that|. next,|,)"
_UP = "(up|off the table|into the air|in the air|up high|from the table|above the table|upwards|higher|off the ground|clear of the table|a little|off the surface|up off the desk)"
_APPROACH = "(lean over|come closer|move in|stretch out|swing round|get ready|aim well|open the gripper|lower the arm|look around|go over there|take your time|line up|come down|stoop)(,| and| and then|, then)"
_CLASP = "(clasp|clutch|latch onto|close in on|lock onto|squeeze the jaws on|catch|secure|hang on to|get your fingers on|put the gripper on|take a firm hold of|get a good grasp of)"
_HOW_FAR = "((by|about|around|some|roughly|) (a couple of|one|three|five|ten|10|several|4) (cm|inches|millimetres|centimeters)|a bit|slightly|a short way|just enough|as high as you can|out of the group|so that it hangs free|until it is clear|well clear|so i can look under it|in the jaws|with both fingers)"
_WANT = (
    "(i want|i need|i'd like|i would like|we need|we want|let's have|let's get|let me see|i expect)"
)
_MUST = "(should|must|needs to|has to|is to|ought to|will|can|is supposed to|is meant to)"
_GOAL = "(your task is to|the goal is to|your job is to|the next step is to|all you have to do is|what i want is to|the plan is to)"

OPENINGS = (
    "(please|please,|now|now,|robot,|hey robot,|ok,|okay|next,|first|first,|then|just|kindly|can you|"
    "could you|would you|will you|can you please|could you please|i want you to|i need you to|"
    "i'd like you to|go ahead and|try to|let's|time to|you should|you need to|carefully|gently|slowly|"
    "quickly|hi,|hello,|alright,|now please|help me|use the gripper to|use your arm to|be sure to|"
    f"when you are ready,|if you can,|do me a favour and|go and|task:|so,|{_GOAL})"
)
# Longer ways round to a request, whose words must not be taken for a question or a remark.
PREAMBLES = (
    "((i|we) (was|were|am|have been|are) (wondering if|thinking|wishing|expecting|told) you (can|might|would|will)|"
    "(is it|would it be|was it) (possible|okay|too much|easy for you) to|"
    "(i|we|they) (think|guess|suggest|believe|insist|said|request) (that|) you (should|must|now|)|"
    "(it is|it's|this is) (time|important|best|a good moment|your chance) to|"
    "(what|all|the last thing) (i|we) (need|ask|want|wanted) (is|was) (for you|) to|"
    "(if|when|since) (it is|you are|that is|you were) (free|no trouble|able|done|idle),|"
    "(don't|do not) (forget|hesitate|be afraid) to|why (not|don't you)|feel free to|remember to)"
)
CLOSINGS = (
    "( please|, please| for me| now|, thanks|, thank you| carefully| gently| slowly| right away|"
    " if you can| when you can| with the gripper| with your gripper| for me, please| quickly| next|"
    ", will you|, ok| as fast as you can| at once| first| without dropping it| and stop| and wait)"
)

TRAINING = {
    "lift": (
        f"{_RAISE} {{o}}",
        f"{_RAISE} {{o}}",
        f"(pick|lift|raise|hold|take|bring|move|get|pull|hoist|carry) {{o}} {_UP}",
        f"{_TAKE} {{o}}{_THEN} (lift it|raise it|hold it|pick it up|keep it there|keep hold of it|hold on to it|show it to me)",
        f"{_TAKE} {{o}}{_THEN} (lift|raise|hold|keep|bring|move|take) it {_UP}",
        f"(reach for|go to|look for|move to|go for|close the gripper on|close your fingers around) {{o}}{_THEN} (lift it|raise it|pick it up|grab it|hold it up)",
        f"{_APPROACH} {_RAISE} {{o}}(|| {_UP})",
        f"{_RAISE} {{o}} (|{_UP} ){_HOW_FAR}",
        f"{_CLASP} {{o}}{_THEN} ((lift|raise|pull|heave|tug|carry|have) it {_UP}|rise|move up|come back up)",
        "{o} (is|will be|would be) (the thing|the object|the item|what|the target|next|the first) (i want|we need|you should have|that gets|to be) (lifted|picked up|held up|grabbed)",
        "{o}(:|,| -|.) (pick it up|lift it|raise it|grab it|lift it up|hold it up|take it)",
        f"{{o}} {_MUST} (be lifted|be picked up|be raised|go up|come up|be held up|leave the table|come off the table|be in the air|be grabbed)",
        f"{_WANT} {{o}} (lifted|picked up|raised|in the air|held up|off the table|to be lifted|in your gripper|to go up)",
        "(how about|try|start|start by|would you mind|begin by|what about) (lifting|picking up|raising|grabbing|holding up) {o}",
        "(see|do you see|there is|look at|you see|notice) {o}(?|.|,|;) (pick it up|lift it|raise it|grab it|lift that)",
        "(the thing|the one|the object|what) to (lift|pick up|raise|grab) is {o}",
        "(it is|it's|that is) {o} (that |which |)(i want lifted|you should pick up|you need to lift|has to be raised)",
        "(make sure|ensure|see that|make sure that) {o} (is lifted|gets picked up|is in the air|is raised|ends up in the air)",
        "(off the table|from the table|out of all these|of these objects)(,|) (lift|pick up|take|raise|grab) {o}",
    ),
    "put": (
        f"{_PUT} {{o}} {{to}} {{d}}",
        f"{_PUT} {{o}} {{to}} {{d}}",
        f"{_PUT} {{o}} {{to}} {{d}}",
        "(put|set|lay|place|drop|move|bring|carry|lift) {o} (down|over|away|back|right|gently|carefully|neatly|up|up and|straight|over and) {to} {d}",
        "(move|bring|carry|transfer|take|deliver|send|add|give|return) {o} (to|over to|across to|from the table to|to the top of|to the middle of) {d}",
        f"{_TAKE} {{o}}{_THEN} {_PUT_IT} {{to}} {{d}}",
        f"{_TAKE} {{o}}{_THEN} {_PUT_IT} {{to}} {{d}}",
        f"(pick|lift|raise|take|get) {{o}} {_UP}{_THEN} {_PUT_IT} {{to}} {{d}}",
        f"{_TAKE} {{o}}(,| and) (carry it to|move it to|go to|bring it over|hold it above|move over) {{d}}{_THEN} (let go|release it|drop it|put it down|drop it in|set it on top|open the gripper)",
        f"{{to}} {{d}}(,|) {_PUT} {{o}}",
        f"({_APPROACH} {_PUT} {{o}}|{_CLASP} {{o}}{_THEN} {_PUT_IT}) {{to}} {{d}}",
        "{to} {d} (should go|must go|belongs|you should put|i want|we need|is where i want) {o}",
        "(put|place|set|stack|drop) {to} {d} {o}",
        "{o} {to} {d}",
        "{o} (goes|belongs|go|sits|is going|gets put|gets stacked|is needed) {to} {d}",
        f"{{o}} {_MUST} (go|be|be put|be placed|be stacked|sit|rest|land|be moved|lie|finish|get|stand) {{to}} {{d}}",
        f"{{o}}(:|,| -|.) {_PUT_IT} {{to}} {{d}}",
        f"{_WANT} {{o}} (|placed |put |stacked |moved |to be |to go |sitting |to sit |resting |to end up ){{to}} {{d}}",
        "(make sure|ensure|see that|make sure that|make it so that) {o} (is|gets|goes|lands|sits|is placed|ends up|rests) {to} {d}",
        "(make|let|have) {o} (sit|rest|land|go|stand|lie|drop) {to} {d}",
        "(how about|try|start by|would you mind|begin by|what about|build a tower by|clean up by) (putting|placing|moving|stacking|dropping|setting) {o} {to} {d}",
        "(fill|top|load|cover|crown) {d} (with|using) {o}",
        f"(find|see|look for|locate|go to|there is|you see|look at) {{d}}{_THEN} {_PUT} {{o}} (in it|on it|there|inside|on top|onto it|into it|on top of it)",
        f"(see|do you see|there is|look at|you see|notice) {{o}}(?|.|,|;) {_PUT_IT} {{to}} {{d}}",
        f"{{d}} {_MUST} (hold|get|contain|receive|carry|support) {{o}}",
        "{d} is (the place for|the spot for|the destination of|the home of|the base for|where i want|where to put|where you put) {o}",
        "(the place|the spot|the destination|the target|the right place) for {o} is (|{to} ){d}",
        "(use|using|with|take) {d} as (the base|a base|the target|the destination|a stand)( for|, add| and add|, put down|, stack) {o}",
        "(build|make) (a tower|a stack|a pile)(:| with| of) {o} {to} {d}",
        "(after|once you finish) (picking up|grabbing|lifting|taking) {o}(,|) "
        + _PUT_IT
        + " {to} {d}",
    ),
    "name": (
        "{o}",
        "{o}",
        "{o}",
        "(find|where is|where's|locate|look for|point to|show me|detect|is there|can you see) {o}",
    ),
    # What no skill does. An arm that guessed at these would do the wrong thing.
    "other": (
        "(push|throw|roll|flip|rotate|turn|spin|knock over|hit|poke|slide|shake|wipe|paint|open|close|break|crush|drop|release|let go of|put down|avoid|ignore|leave|count|describe|pour|empty|wash|cut|kick|tap|touch|toss|squeeze|hide|drag|nudge|smash|eat|tip over|move|place|put|stack) {o}",
        f"({_APPROACH} (push|throw|roll|flip|poke|slide|shake|wipe|tap|drag) {{o}}|{_CLASP} {{o}}{_THEN} (throw|shake|flip|twist|crush|drag|spin) it)",
        "(push|throw|roll|slide|knock|kick|drag|nudge|smash|pour|shove|fling) {o} (into|onto|at|towards|off|to|against) {d}",
        f"{_PUT} {{o}} (next to|beside|near|behind|in front of|under|below|beneath|left of|to the left of|to the right of|right of|away from|close to|by|around|outside|underneath) {{d}}",
        f"{_TAKE} {{o}}{_THEN} {_PUT_IT} (next to|beside|near|behind|in front of|under|left of|right of|away from) {{d}}",
        f"{_TAKE} {{o}}{_THEN} (throw it|shake it|flip it|turn it over|hand it to me|toss it away|rotate it|crush it)",
        "(take|remove|get|lift|pick up|pull) {o} (out of|off|from|off of) {d}",
        f"(don't|do not|never|please don't|dont|you must not|try not to|you should not|i don't want you to|no need to) ({_RAISE} {{o}}|{_PUT} {{o}} {{to}} {{d}}|touch {{o}})",
        "{o} (should not|must not|shouldn't|does not|doesn't|cannot|must never) (go|be|belong|be put|sit) {to} {d}",
        "(leave|let|keep) {o} (alone|be|as it is|there|in its place|in place|untouched|lie|on the table|where you found it|where it lies|still|down)",
        "({o} (stays|should stay|must remain|can stay) (put|where it is|there|down)|(hands off|forget|never mind|skip|stay clear of|back away from) {o})",
        "(sketch|draw|film|sniff|polish|label|bend|melt|glue|dust|inspect|watch|guard|sell|buy|name|scan|stroke|fold|cook|lick|measure|circle|imagine|dry|fix|tie|sign|rub|press|burn|test) {o}(||| for a while| with a cloth| twice| a bit)",
        "(stop|avoid|quit) (lifting {o}|picking up {o}|putting {o} {to} {d})",
        f"({_RAISE}|) {{o}} (under|below|above|opposite|touching|facing|not near|that is not behind|that is not left of|second closest to) {{x}}",
        f"({_RAISE}|) {{o}} between {{x}} and {{x}}",
        f"{_PUT} {{o}} (under|opposite|touching|not next to|between {{x}} and) {{x}} {{to}} {{d}}",
        f"{_RAISE} (the|all the|all|both|two|the two|some|) {{p}}",
        f"{_PUT} (the|all the|all|both|two|) {{p}} {{to}} {{d}}",
        f"{_RAISE} (everything|anything|all) (except|but|other than|apart from) {{o}}",
        f"({_RAISE}|swap|compare|stack) {{o}} (and|or) {{d}}",
        f"{_PUT} {{o}} (and|or) {{x}} {{to}} {{d}}",
        f"{_PUT} {{o}} {{to}} {{d}} (and|or|and then|, then) (|put |lift |pick up ){{x}}(| {{to}} {{x}})",
        f"{_PUT} {{o}} (on the floor|on the table|away|down|aside|somewhere|here|there|to the left|to the right|back|in|on)",
        "(is|was|why is) {o} {to} {d}",
        "(what colour is|what color is|how heavy is|how old is|what is|who owns|what shape is|how much is|describe|tell me about|what is written on) {o}",
        "what is {o} (made of|for|doing|used for|called|like)",
        "(what|who|why|where|when|how) (is|are|was|do you see|can you see) (this|that|in this picture|in the image|happening|on the table|shown here|the weather like|the table made of|the robot doing|the room)",
        "(describe|caption|explain|summarise|what is in|write about|list everything in) (this|the) (picture|image|scene|photo|video)(| in one sentence| briefly| in detail)",
        "(why|where|what colour|what) are (the|these) {p}",
        "(stop|wait|hello|go home|wave|dance|open the gripper|close the gripper|move left|move up|do nothing|what time is it|thank you|pick it up|put it down|lift|stack them|clean the table|sort everything|tidy up|make me a coffee|reset|help)",
    ),
}

# What joins a thing to where it is, and the words for each relation to another thing, its anchor.
LINKS = "(|||||that is|which is|that's|that lies|that sits|lying|sitting|standing|located|positioned|you see|that stands|which lies|just|directly|that you can see|currently)"
TO_ANCHOR = {
    "nearest": "(nearest|nearest to|closest to|closest to|closer to|nearer to|nearer|next to|beside|near|by|close to|adjacent to|right next to|right by)",
    "farthest": "(farthest from|furthest from|farthest away from|furthest away from|farther from|further from|far from|further away from|most distant from)",
    "left": "(left of|to the left of|on the left of|at the left of|to the left side of|on the left side of|on the left-hand side of)",
    "right": "(right of|to the right of|on the right of|at the right of|to the right side of|on the right side of|on the right-hand side of)",
    "front": "(in front of|in front of|to the front of|just in front of|on this side of|right in front of)",
    "behind": "(behind|behind|beyond|in back of|on the far side of|right behind)",
}
# With no anchor, a relation is to the viewer. These come before the noun, and these after it.
BEFORE_NOUN = {
    "left": "(leftmost|left|left-most|left-hand)",
    "right": "(rightmost|right|right-most|right-hand)",
    "front": "(nearest|closest|front|frontmost|nearer|near)",
    "behind": "(farthest|furthest|back|rearmost|rear|far|farther)",
}
AFTER_NOUN = {
    "left": "(on the left|furthest left|farthest to the left|at the far left)",
    "right": "(on the right|furthest right|farthest to the right|at the far right)",
    "front": "(at the front|nearest the camera|closest to the camera|closest to me|nearest to me)",
    "behind": "(at the back|furthest back|farthest from the camera|furthest from me|farthest away)",
}
