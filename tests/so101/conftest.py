"""LeRobot's real follower and its servo SDK, over a pseudo-terminal to the emulated arm."""

from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import pytest
from spatio_sim.demo import demo_episode
from spatio_sim.emulator import servos as registers
from spatio_sim.emulator.protocol import SYNC_WRITE, WRITE
from spatio_sim.emulator.rehearsal import connected
from spatio_sim.emulator.rig import Rig

pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")


@dataclass
class Wire:
    """The servos' registers after each write that reached them."""

    times: list = field(default_factory=list)
    goals: list = field(default_factory=list)
    torques: list = field(default_factory=list)
    positions: list = field(default_factory=list)


@pytest.fixture
def rig():
    with closing(Rig(demo_episode(None, None, "red cube,bowl", 0).layout)) as rig:
        yield rig


@pytest.fixture
def wire(rig):
    wire = Wire()

    def record(request):
        if request.instruction in (WRITE, SYNC_WRITE):
            wire.times.append(rig.world.time)
            wire.goals.append(rig.servos.all(registers.GOAL))
            wire.torques.append(rig.servos.all(registers.TORQUE_ENABLE))
            wire.positions.append(rig.servos.all(registers.POSITION))

    rig.line.on_request = record
    return wire


@pytest.fixture
def devices(rig):
    with connected(rig, rig.true_calibration()) as devices:
        yield devices


@pytest.fixture
def arm(devices):
    return devices[0]


@pytest.fixture
def is_parked(rig):
    """Limp, and lying so low that it had nowhere to fall."""

    def check():
        rig.line.pump()
        tool = rig.world.data.site("tool").xpos
        low = tool[2] < 0.04 and np.abs(rig.world.joints[1:3] - [-1.7, 1.5]).max() < 0.15
        return bool(low and not rig.servos.all(registers.TORQUE_ENABLE).any())

    return check
