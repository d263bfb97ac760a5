"""The weights that come with Spatio."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spatio_robot import Plugins, SpatioError

DEFAULT, TABLETOP = "everyday", "tabletop-0.2"
# Either set of weights leaves a video to the backbone alone. These run it in float32, which is exact.
FOR_VIDEOS = TABLETOP
TABLETOP_FINGERPRINT = "999ce804564fea87"
_READING_SLOTS = ("object", "model", "answer")
_FITTED_SLOTS = ("risk", "skill", "recovery", "path")
WEIGHTS = Path(__file__).parents[1] / "weights"


def shipped_folder(name: str | Path | None) -> Path | None:
    """Return the folder of the weights with this name, or for None the default's, if they are shipped."""
    return WEIGHTS / str(name or DEFAULT) if name in (None, DEFAULT, TABLETOP) else None


def choose_model(
    named: str | None,
    plugins: Plugins | None = None,
    recorded: Iterable[str] = (),
    fitted: Iterable[Any] = (),
) -> str | None:
    """Return the model that was named, or else "tabletop-0.2" for whatever rests on those weights.

    That is anything that has ``recorded`` their fingerprint, any module that reads the model, and
    any that was fitted to them: one of the ``plugins``, or of the modules in ``fitted``. A module
    whose ``open_vocabulary`` is true never calls for them.
    """
    plugins = plugins or Plugins()
    readers = [one for slot in _READING_SLOTS for one in plugins.all(slot)]
    others = [*fitted, *(one for slot in _FITTED_SLOTS for one in plugins.all(slot))]
    rests_on_them = (
        TABLETOP_FINGERPRINT in recorded
        or not all(map(_is_open, readers))
        or any(
            not _is_open(one) and _accepts(one, TABLETOP_FINGERPRINT) and not _accepts(one, "")
            for one in others
        )
    )
    return named or (TABLETOP if rests_on_them else None)


def _is_open(module: Any) -> bool:
    return getattr(getattr(module, "plugin", module), "open_vocabulary", False) is True


def _accepts(module: Any, fingerprint: str) -> bool:
    try:
        getattr(getattr(module, "plugin", module), "check", str)(fingerprint)
    except SpatioError:
        return False
    return True
