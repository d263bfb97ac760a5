"""The shape of a SpatioLM, stored beside its weights."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeVar

from pydantic import BaseModel, ConfigDict
from spatio_robot import SpatioError

from spatio_perception.language.vocabulary import Vocabulary

if TYPE_CHECKING:
    from spatio_perception.model.backbones.base import Backbone

ANY_TOPIC = "any"
Config = TypeVar("Config", bound="ModelConfig")


class ModelConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    backbone: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    image_size: int = 256
    # The heads' skips come from after so many encoder layers. The last is the condition too.
    encoder_depths: tuple[int, ...] = (2, 6)
    taps: tuple[int, ...] = (4, 5, 6, 7)  # zero-based language-model layers
    sv_width: int = 128
    sv_heads: int = 4
    skip_width: int = 160
    head_width: int = 128
    text_depth: int = 8  # language-model layers that text goes through
    kinds: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    containers: tuple[str, ...] = ()
    # The topics of question that the module was taught, or ANY_TOPIC.
    answers: tuple[str, ...] = ()
    # Turned off only to measure what each part is worth.
    heads_read_sv: bool = True
    heads_read_skip: bool = True
    use_close_up: bool = True

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.kinds, self.colours, self.containers)

    @property
    def layers_in_use(self) -> int:
        """How many of the language model's first layers the heads and the reader depend on."""
        return max(self.taps[-1] + 1, self.text_depth)

    def fitted_to(self: Config, backbone: Backbone) -> Config:
        """Its sizes and layers, brought within what another backbone has."""
        layers, token = len(backbone.language_model.layers), backbone.patch_size * backbone.merge
        if layers < len(self.taps) + 2:
            raise SpatioError(f"The backbone has {layers} language-model layers, too few to tap.")
        shift = max(0, self.taps[-1] + 3 - layers)
        taps = tuple(tap - shift for tap in self.taps)
        deepest = len(backbone.encoder_layers)
        return self.model_copy(
            update={
                "image_size": round(min(self.image_size, backbone.native_size) / token) * token,
                "encoder_depths": tuple(min(depth, deepest) for depth in self.encoder_depths),
                "taps": taps,
                "text_depth": min(self.text_depth, layers),
            }
        )


class OpenConfig(ModelConfig):
    """The settings of a model that finds any object, and leaves naming it to the ``namer``."""

    architecture: Literal["open"] = "open"
    geometry_encoder: str = "facebook/dinov2-small"
    geometry_depths: tuple[int, ...] = (4, 8, 12)
    geometry_patches: int = 768  # about how many it is shown, in the picture's proportions
    namer: str = "google/siglip-base-patch16-224"
    # The words of the training set, with which it describes things too small for the namer.
    forms: tuple[str, ...] = ()
    colour_terms: tuple[str, ...] = ()
    heads_read_geometry: bool = True
    names: tuple[str, ...] = ()  # that a phrase competes with
    name_width: int = 0
