"""The verbs that the skills carry out. Any other is an unknown action."""

from __future__ import annotations

from collections.abc import Collection, Sequence

_KINDS = {
    "lift": "pick pickup grab grasp lift raise hold fetch collect grip seize snatch retrieve elevate "
    "hoist clasp clutch gather nab obtain take get pluck latch clamp pull scoop fish keep catch secure heave tug",
    "put": "put place move set lay stack bring position transfer insert leave deposit carry rest pop "
    "stick load lower pile balance shift sit stand park plop deliver stow store add relocate return "
    "pack send tuck settle go come belong land lie end finish wind drop release",
    "take_out": "remove extract unload unstack",
    "push": "push slide nudge shove scoot drag",
    "look": "find locate look see spot notice reach approach",
}
_IRREGULAR = {
    **{"took": "take", "taken": "take", "held": "hold", "got": "get", "goes": "go", "laid": "lay"},
    **{"lying": "lie", "brought": "bring", "carried": "carry", "found": "find", "slid": "slide"},
}
_GRIPPER = {"gripper", "fingers", "jaws", "hand"}
# Words that add nothing to a verb, as in "take a firm hold of".
_LIGHT = {
    *"a the your firm good of on onto to for towards at around round over up down".split(),
    *_GRIPPER,
}

KIND_OF = {verb: kind for kind, verbs in _KINDS.items() for verb in verbs.split()}
BASE_OF = {
    form: verb
    for verb in KIND_OF
    for stem in (verb.removesuffix("e"), verb + verb[-1])
    for form in (f"{stem}ed", f"{stem}ing", f"{verb}s", verb)
} | _IRREGULAR


def main_verb(words: Sequence[str], added: Collection[str] = ()) -> str | None:
    """Return the plain form of a verb of several words, or None if any of them is unknown.

    ``added`` has the names of skills that plug in, with underscores between their words.
    """
    if "_".join(words) in added:
        return "_".join(words)
    own = [word for word in words if word not in _LIGHT]
    if _GRIPPER.intersection(words) and own in (["close"], ["wrap"], ["open"]):
        return "release" if own == ["open"] else "grasp"
    if list(words) == ["hang", "on", "to"]:
        return "grasp"
    if own == ["let", "go"]:
        return "release"
    bases = [BASE_OF.get(word) for word in own]
    if bases in (["go"], ["move"]) and {"to", "for", "towards"}.intersection(words):
        return "approach"
    if not bases or None in bases:
        return None
    # "Go get" is "get", and "take hold of" is "hold".
    is_one = len(bases) == 1 or (
        len(bases) == 2 and bases[0] in ("go", "come", "get", "take", "grab", "keep")
    )
    return bases[-1] if is_one else None
