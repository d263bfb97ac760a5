"""Finding the answerer that ``--model`` names."""

from __future__ import annotations

from pathlib import Path

from spatio_robot import Camera, Plugins, SpatioError

from spatio_perception.answering.answerer import Answerer, check_answerer
from spatio_perception.model.shipped import choose_model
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
    """A Spatio checkpoint (by default the shipped one), SmolVLM2, InternVL or official SpatioLM.

    Give a folder or a hub id, or ``URL#NAME`` for an OpenAI-compatible endpoint. ``kind`` is "auto",
    "module", "base", or "scene", which measures. Measuring uses the ``camera`` if there is one.
    """
    check_answerer(kind)
    if not spatial and kind in ("module", "scene"):
        raise SpatioError(f"The {kind} answerer needs the SV module, and that was switched off.")
    model = model or choose_model(None, plugins)
    if camera:
        check_measuring(model, kind if spatial else "base")
    if plugins and (plugins.all("answer") or plugins.all("model")):
        # These modules need the model itself, and so a Spatio checkpoint.
        perceiver = Perceiver.load(model, device, dtype).plug_in(plugins)
        return perceiver.answerer(kind if spatial else "base", camera)
    if _is_endpoint(model) and kind in ("auto", "base"):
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


def check_measuring(model: str | Path | None, kind: str) -> None:
    """Refuse a calibration or a depth image that the answerer would ignore."""
    from spatio_perception import checkpoint
    from spatio_perception.model.config import OpenConfig

    if kind == "auto" and not _is_endpoint(model) and (folder := checkpoint.find(model)):
        kind = "scene" if isinstance(checkpoint.read_config(folder), OpenConfig) else kind
    if kind != "scene":
        raise SpatioError(
            "This answerer uses no calibration and no depth image. Add --answerer scene."
        )


def _is_endpoint(model: str | Path | None) -> bool:
    return str(model).lower().startswith(("http://", "https://"))
