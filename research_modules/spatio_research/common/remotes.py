"""The answerers that a question may be deferred to."""

from __future__ import annotations

from spatio_perception import Perceiver, load_answerer
from spatio_perception.answering.answerer import Answerer
from spatio_perception.answering.choice import answerer_for

LARGE = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
REMOTES = ("scene", "large")


def load_remote(name: str, perceiver: Perceiver) -> Answerer:
    """ "scene", "large", or whatever ``--model`` takes, such as an endpoint's ``URL#NAME``."""
    if name == "scene":
        return answerer_for(perceiver, perceiver.model, "scene")
    return load_answerer(LARGE if name == "large" else name, str(perceiver.device))
