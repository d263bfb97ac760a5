"""A model's own answerers without any plug-in, and those that a question may be deferred to."""

from __future__ import annotations

from spatio_perception import Perceiver, load_answerer
from spatio_perception.answering.answerer import Answerer
from spatio_perception.answering.choice import answerer_for

LARGE = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
REMOTES = ("scene", "large")
OWN = ("scene", "auto")  # of the same model. They are asked a question as it was put.


def plain_answerer(perceiver: Perceiver, kind: str) -> Answerer:
    """Return one of the model's own answerers, with no plug-in in front of it."""
    return answerer_for(perceiver, perceiver.model, kind, stored=perceiver.answer_module)


def load_remote(name: str, perceiver: Perceiver) -> Answerer:
    """Load one of ``OWN``, "large", or whatever ``--model`` takes, such as an endpoint's ``URL#NAME``.

    The large model runs in the local one's precision, so that their times can be compared.
    """
    if name in OWN:
        return plain_answerer(perceiver, name)
    if name != "large":
        return load_answerer(name, str(perceiver.device))
    precision = str(perceiver.model.backbone.model.dtype).removeprefix("torch.")
    return load_answerer(LARGE, str(perceiver.device), precision)
