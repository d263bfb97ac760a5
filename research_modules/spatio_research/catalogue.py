"""The eighteen modules, as their entry points find them. Nothing heavy is imported here."""

from __future__ import annotations

from spatio_robot import PluginSpec

# Each of these beats what Spatio does without it.
_RECOMMENDED = ("class_similarity_conformal", "kernelcraft", "mamba_icl", "symmetric_ot")


def _module(
    name: str, kind: str, summary: str, fits: bool = False, **uses: tuple[str, str]
) -> PluginSpec:
    """Each keyword is a flag, with the slot and the class in this method's ``plugin.py``."""
    plugin, evaluation, paper = (
        f"spatio_research.methods.{name}.{part}" for part in ("plugin", "evaluation", "paper")
    )
    # A data tool fills no slot. Its plug-in is the command that weighs a training set.
    fitter = evaluation if uses else plugin
    return PluginSpec(
        kind,
        summary,
        {flag: (slot, f"{plugin}:{builder}") for flag, (slot, builder) in uses.items()},
        f"{evaluation}:evaluate",
        f"{fitter}:fit" if fits else None,
        f"{paper}:reproduce",
        name in _RECOMMENDED,
    )


geometric_conformal = _module(
    "geometric_conformal",
    "uncertainty",
    "A calibrated 3D region round each object",
    True,
    uncertainty=("object", "Regions"),
)
class_similarity_conformal = _module(
    "class_similarity_conformal",
    "uncertainty",
    "A calibrated set of identities for each object",
    True,
    uncertainty=("object", "Candidates"),
)
nhsic_index = _module(
    "nhsic_index",
    "uncertainty",
    "One difficulty index over several kinds of failure",
    True,
    uncertainty=("risk", "Difficulty"),
)
mamba_icl = _module(
    "mamba_icl",
    "uncertainty",
    "The next grasp's chance, from recent attempts",
    True,
    uncertainty=("risk", "RecentAttempts"),
)
continuation_modes = _module(
    "continuation_modes",
    "uncertainty",
    "The modes of an answer, and their entropy",
    uncertainty=("answer", "AnswerModes"),
)
deferred_routing = _module(
    "deferred_routing",
    "router",
    "Keep the local answer, or pay for another",
    True,
    router=("answer", "Deferral"),
)
cclrec = _module(
    "cclrec", "router", "Rank the grasp presets for a task", True, router=("skill", "PresetRanking")
)
symmetric_ot = _module(
    "symmetric_ot",
    "planner",
    "Objects to places, at the least travel",
    planner=("assignment", "Transport"),
)
momst = _module(
    "momst",
    "planner",
    "A route refined for clearance, length and goal error",
    planner=("path", "RefinedRoutes"),
)
lora_mcl = _module(
    "lora_mcl",
    "planner",
    "Several distinct routes, or answers, from low-rank hypotheses",
    True,
    planner=("path", "RouteHypotheses"),
    adapter=("answer", "AnswerHypotheses"),
)
sos_games = _module(
    "sos_games",
    "planner",
    "A certified rule for retrying a grasp",
    True,
    planner=("recovery", "CertifiedRetries"),
)
fg_ttl = _module(
    "fg_ttl",
    "adapter",
    "Learn from its own answers, without labels",
    adapter=("answer", "TestTimeLearning"),
)
fastervar = _module(
    "fastervar",
    "adapter",
    "Cheaper fine stages in the depth head",
    True,
    adapter=("model", "CoarseFirst"),
)
mcq_debias = _module(
    "mcq_debias",
    "audit",
    "Multiple choice without letters",
    protocol=("protocol", "MatchedAndDashed"),
)
depth_scaling = _module(
    "depth_scaling",
    "audit",
    "Layer angles, and which layers to skip",
    True,
    adapter=("model", "LayerSkipping"),
)
kernelcraft = _module(
    "kernelcraft",
    "audit",
    "The fastest verified kernels for the hot operations",
    True,
    adapter=("model", "VerifiedKernels"),
)
patterning = _module("patterning", "data tool", "Training weights that remove a shortcut", True)
msrl = _module("msrl", "data tool", "Clusters of unlabelled frames, for balanced sampling", True)
