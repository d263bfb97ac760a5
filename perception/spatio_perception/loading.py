"""Finding the answerer that ``--model`` names."""

from __future__ import annotations

from pathlib import Path

from spatio_robot import Camera, Plugins, SpatioError

from spatio_perception.answering.answerer import Answerer, check_answerer
from spatio_perception.model.shipped import TABLETOP
from spatio_perception.perceiver import Perceiver


def load_answerer(
    model: str | Path | None = None,
    device: str = "auto",
    dtype: str = "auto",
    spatial: bool = True,
    *,
    kind: str = "auto",
    camera: Camera | None = None,
    plugins: Plugins | None = None,
) -> Answerer:
    """A Spatio checkpoint (by default "tabletop-0.2"), SmolVLM2, InternVL or official SpatioLM.

    Give a folder or a hub id, or ``URL#NAME`` for an OpenAI-compatible endpoint. ``kind`` is "auto",
    "module", "base", or "scene", which measures, through the ``camera`` if there is one.
    """
    check_answerer(kind)
    model = model or TABLETOP  # the default weights were not taught to answer
    if not spatial and kind in ("module", "scene"):
        raise SpatioError(f"The {kind} answerer needs the SV module, and that was switched off.")
    if camera and kind != "scene":
        raise SpatioError("Only the scene answerer uses a calibration. Add --answerer scene.")
    if plugins and (plugins.all("answer") or plugins.all("model")):
        # These modules need the model itself, and so a Spatio checkpoint.
        perceiver = Perceiver.load(model, device, dtype).plug_in(plugins)
        return perceiver.answerer(kind if spatial else "base", camera)
    if str(model).lower().startswith(("http://", "https://")) and kind in ("auto", "base"):
        from spatio_perception.answering.endpoint import Endpoint

        return Endpoint(str(model))
    from spatio_perception import checkpoint
    from spatio_perception.answering.local import LocalAnswerer

    folder, spatial = checkpoint.find(model), spatial and kind != "base"
    if kind == "scene" or (folder and spatial):
        return Perceiver.load(model, device, dtype).answerer(kind, camera)
    answerer = LocalAnswerer.load(
        checkpoint.read_config(folder).backbone if folder else str(model), device, dtype, spatial
    )
    if kind == "module" and not answerer.identity["spatial"]:
        raise SpatioError(f"{model} has no SV module to answer with.")
    return answerer
