"""Feetech's packets: ``FF FF id length instruction parameters checksum``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spatio_sim.emulator.servos import JOINTS, POSITION, STATUS, Servos

PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x82, 0x83
_BROADCAST = 0xFE
_HEADER = b"\xff\xff"
_SENSORS = range(POSITION.address, 71)


class Request(NamedTuple):
    servo: int
    instruction: int
    parameters: bytes


def _checksum(body: bytes | bytearray) -> int:
    return ~sum(body) & 0xFF


def take_requests(received: bytearray) -> Iterator[Request]:
    """Remove each whole packet from the buffer. As a servo does, it skips what is damaged."""
    while (start := received.find(_HEADER)) >= 0:
        del received[:start]
        if len(received) < 4 or len(received) < (end := 4 + received[3]):
            return
        if received[3] < 2 or _checksum(received[2 : end - 1]) != received[end - 1]:
            del received[0]
            continue
        request = Request(received[2], received[4], bytes(received[5 : end - 1]))
        del received[:end]
        yield request


def answer(servos: Servos, request: Request) -> list[bytes]:
    """Carry out a request, and return the servos' replies in order."""
    servo, instruction, parameters = request
    present = range(1, JOINTS + 1)
    addressed = [number for number in present if servo in (number, _BROADCAST)]

    def reply(number: int, address: int = 0, count: int = 0) -> bytes:
        data = servos.memory[number - 1][address : address + count]
        body = bytes([number, len(data) + 2, servos.get(number - 1, STATUS), *data])
        return _HEADER + body + bytes([_checksum(body)])

    def store(number: int, address: int, data: bytes) -> None:
        for place, value in enumerate(data[: 256 - address], address):
            if number in present and place not in _SENSORS:
                servos.memory[number - 1][place] = value

    if instruction == PING:
        return [reply(number) for number in addressed]
    if len(parameters) < 2:
        return []
    address, count, rest = parameters[0], parameters[1], parameters[2:]
    if instruction == READ and servo in present:
        return [reply(servo, address, min(count, 244))]
    if instruction == SYNC_READ:
        return [reply(number, address, min(count, 244)) for number in rest if number in present]
    if instruction == WRITE:
        for number in addressed:
            store(number, address, parameters[1:])
        return [reply(servo)] if servo in present else []
    if instruction == SYNC_WRITE:
        for start in range(0, len(rest), count + 1):
            store(rest[start], address, rest[start + 1 : start + 1 + count])
    return []
