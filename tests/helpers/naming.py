"""True scenes in which a sentence's names are looked up among the items' own."""

from dataclasses import replace

import numpy as np
from spatio_perception.language.intents import intent_of
from spatio_perception.parsing.choice import default_parser
from spatio_robot import SO101, Camera, Pose
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task
from spatio_sim.world.catalogue import sample_item
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

# It faces the arm, so its left is negative y, and its front is positive x.
CAMERA = Camera.from_field_of_view(640, 480, 1.1, Pose.looking_at([0.55, 0, 0.5], [0.18, 0, 0]))


def world_of(*things):
    """Each thing is its colour and kind, x, y, and optionally its underside and its side."""
    rng, items = np.random.default_rng(0), []
    for name, x, y, *more in things:
        item = replace(sample_item(rng, *name.split()[::-1]), yaw=0.0)
        item = replace(item, width=more[1], height=more[1]) if more[1:] else item
        items.append(item.at(x, y, *more[:1]))
    return World(Layout(tuple(items), SO101.home, CAMERA, None))


class NamingSource:
    def __init__(self, world):
        self.world, self.plans = world, {}

    def look(self, instruction, since):
        if instruction not in self.plans:
            self.plans[instruction] = default_parser().parse(instruction)
        plan = self.plans[instruction]
        scene = OracleSource(self.world, Task("lift", 0, None)).look("", since)
        matches = {
            one.name: tuple(
                thing
                for thing in scene.objects
                if set(one.name.split()) <= {"the", "a", "thing", *thing.label.split()}
            )
            for one in plan.referents
        }
        unclear = tuple(name for name, found in matches.items() if found[1:] and name[:2] != "a ")
        intent = intent_of(instruction, plan)
        return replace(scene, matches=matches, intent=intent, ambiguous=unclear, camera=CAMERA)
