"""The objects on which every grasp was tried, from which rules for retrying are learnt and judged."""

from __future__ import annotations

from spatio_robot import SpatioError

from spatio_research.study.study import Study
from spatio_research.study.tables import Alternatives


def failed_grasps(study: Study, *splits: str) -> list[Alternatives]:
    """Return the objects of these splits whose standard grasp failed."""
    own = [one for table in study.tables(*splits) for one in table.alternatives if one.first_failed]
    if len(own) < 2:
        raise SpatioError("Too few of the study's grasps failed. Raise --scale.")
    return own
