"""The weights that come with Spatio."""

from collections.abc import Iterable
from pathlib import Path

from spatio_robot import Plugins

DEFAULT, TABLETOP = "tabletop-0.2", "tabletop-0.2"
TABLETOP_FINGERPRINT = "999ce804564fea87"
WEIGHTS = Path(__file__).parents[1] / "weights"


def shipped_folder(name: str | Path | None) -> Path | None:
    """Return the folder of the weights with this name, or for None the default's, if they are shipped."""
    return WEIGHTS / str(name or DEFAULT) if name in (None, DEFAULT, TABLETOP) else None


def choose_model(
    named: str | None, plugins: Plugins | None = None, recorded: Iterable[object] = ()
) -> str | None:
    """Return the model that was named, or else "tabletop-0.2" for whatever rests on those weights.

    That is anything that has ``recorded`` their fingerprint, and any module that reads their heads.
    """
    reads_heads = plugins is not None and plugins.named("object", "model", "answer")
    return named or (TABLETOP if reads_heads or TABLETOP_FINGERPRINT in recorded else None)
