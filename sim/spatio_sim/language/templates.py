"""Sentence templates. ``(a|b)`` is a choice, ``{o}`` the object, ``{d}`` the destination, and
``{to}`` a preposition that suits it.

The reader trains on ``TRAINING``. ``VALIDATION`` is for choosing between readers. ``HELD_OUT`` is
for benchmarks alone, and no training template can produce any of its sentences.
"""

_TAKE = "(pick up|take|grab|get|grasp|fetch|lift|pick|lift up|find|collect|grip|seize|snatch|retrieve|locate|scoop up)"
_RAISE = "(pick up|lift|lift up|raise|raise up|grab|grasp|take|get|hold|hold up|pick|grip|fetch|elevate|hoist|seize|retrieve|snatch|scoop up|grab hold of|take hold of|get hold of)"
_PUT = "(put|place|set|drop|move|lay|stack|put down|set down|deposit|position|transfer|bring|carry|leave|rest|pop|stick|load|take|lower|pile|balance|shift|get|sit|stand|park|plop|insert|deliver|stow|store|add|relocate)"
_PUT_IT = "(put it|place it|set it|drop it|move it|lay it|stack it|set it down|put it down|leave it|release it|let it go|lower it|rest it|carry it|bring it|put that|deposit it|balance it)"
_THEN = "( and|, then| and then|, and| then|;|.|. then|. now|, and after that|. next,|,)"
_UP = "(up|off the table|into the air|in the air|up high|from the table|above the table|upwards|higher|off the ground|clear of the table|a little|off the surface|up off the desk)"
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
        "(push|throw|roll|slide|knock|kick|drag|nudge|smash|pour|shove|fling) {o} (into|onto|at|towards|off|to|against) {d}",
        f"{_PUT} {{o}} (next to|beside|near|behind|in front of|under|below|beneath|left of|to the left of|to the right of|right of|away from|close to|by|around|outside|underneath) {{d}}",
        f"{_TAKE} {{o}}{_THEN} {_PUT_IT} (next to|beside|near|behind|in front of|under|left of|right of|away from) {{d}}",
        f"{_TAKE} {{o}}{_THEN} (throw it|shake it|flip it|turn it over|hand it to me|toss it away|rotate it|crush it)",
        "(take|remove|get|lift|pick up|pull) {o} (out of|off|from|off of) {d}",
        f"(don't|do not|never|please don't|dont|you must not|try not to|you should not|i don't want you to|no need to) ({_RAISE} {{o}}|{_PUT} {{o}} {{to}} {{d}}|touch {{o}})",
        "{o} (should not|must not|shouldn't|does not|doesn't|cannot|must never) (go|be|belong|be put|sit) {to} {d}",
        "(stop|avoid|quit) (lifting {o}|picking up {o}|putting {o} {to} {d})",
        f"({_RAISE}|) {{o}} (nearest|next to|beside|behind|left of|right of|closest to|farthest from|near|under|in front of) {{d}}",
        f"{_PUT} {{o}} (nearest|next to|behind|left of|closest to|near) {{x}} {{to}} {{d}}",
        f"{_RAISE} (everything|anything|all) (except|but|other than|apart from) {{o}}",
        f"({_RAISE}|swap|compare|stack) {{o}} (and|or) {{d}}",
        f"{_PUT} {{o}} (and|or) {{x}} {{to}} {{d}}",
        f"{_PUT} {{o}} {{to}} {{d}} (and|or|and then|, then) (|put |lift |pick up ){{x}}(| {{to}} {{x}})",
        f"{_PUT} {{o}} (on the floor|on the table|away|down|aside|somewhere|here|there|to the left|to the right|back|in|on)",
        "(is|was|why is) {o} {to} {d}",
        "(what colour is|how big is|how far is|what is|who owns) {o}",
        "(stop|wait|hello|go home|wave|dance|open the gripper|close the gripper|move left|move up|do nothing|what time is it|thank you|pick it up|put it down|lift|stack them|clean the table|sort everything|tidy up|make me a coffee|reset|help)",
    ),
}

VALIDATION = {
    "lift": (
        "your mission: get {o} up in the air",
        "{o} is what you need to pick up",
        "wrap your fingers around {o} and raise it",
        "i was hoping you could lift {o}",
        "pluck {o} from the table",
        "it would be lovely if you picked up {o}",
        "for the demo we are doing, hold {o} above the table",
        "my friend says that you can lift {o}, so do it",
        "all right, your turn: up with {o}",
        "do you think you could manage to grab {o}?",
    ),
    "put": (
        "{o} is what you need to put {to} {d}",
        "{d} is waiting for {o}",
        "get hold of {o} so that you can leave it {to} {d}",
        "i was hoping you could settle {o} {to} {d}",
        "once {o} is in your gripper, release it {to} {d}",
        "{to} {d}, that's where {o} should be",
        "it would be lovely if you placed {o} {to} {d}",
        "for the demo we are doing, set {o} {to} {d}",
        "my friend says that you can put {o} {to} {d}, so do it",
        "do you think you could manage to get {o} {to} {d}?",
        "we are finished once {o} lies {to} {d}",
    ),
}

HELD_OUT = {
    "lift": (
        "would you be so kind as to pick {o} up?",
        "reach down and lift {o} away from the table",
        "{o} is the one to pick up",
        "get a grip on {o} and bring it up",
        "i am asking you to raise {o}",
        "take {o} in your gripper and hold it aloft",
        "go on, lift {o} a few centimetres",
        "this time, grab {o} and keep it raised",
    ),
    "put": (
        "would you be so kind as to put {o} {to} {d}?",
        "reach for {o} and leave it {to} {d}",
        "{o} should end up {to} {d}",
        "get a grip on {o} and set it {to} {d}",
        "i am asking you to move {o} {to} {d}",
        "{to} {d} goes {o}",
        "go on, place {o} squarely {to} {d}",
        "this time, grab {o}, then lower it {to} {d}",
    ),
}
