"""Each long job is killed at random, runs out of disk, and is started twice on one folder.

Afterwards the same command must give what an undisturbed run gave.
"""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from processes import Command
from safetensors.numpy import load_file

thorough = pytest.mark.thorough
JOBS = [
    ("data scenes --frames 4", 9000),
    pytest.param("bench sim --task lift --policy oracle --episodes 4", 600, marks=thorough),
    pytest.param("data questions --frames 5", 9000, marks=thorough),
    pytest.param("data tabletop --videos 2", 9000, marks=thorough),
    pytest.param("data record --task lift --episodes 2 --camera-period 3", 9000, marks=thorough),
    pytest.param(
        "data label {pictures} --depth-teacher none --token-teacher {dino} --mark cup=9,9,60,60",
        9000,
        marks=thorough,
    ),
    pytest.param("bench perception --scenes 6 --model {model}", 900, marks=thorough),
    pytest.param("bench answers --scenes 3 --only base --model {model}", 900, marks=thorough),
    pytest.param("bench arm --episodes 2 --no-calibrate --model {model}", 450, marks=thorough),
    pytest.param("vsi run --data {videos} --frames 2 --model {backbone}", 3000, marks=thorough),
    pytest.param(
        "train --data {questions} --from {model} --token-teacher {dino} --effort 0.05",
        90_000,
        marks=thorough,
    ),
    pytest.param(
        "policy train --data {demonstrations} --steps 20 --model {model}", 90_000, marks=thorough
    ),
    pytest.param("modules prepare --scale 0.003", 3000, marks=thorough),
]
MADE_BY = {
    "questions": "data questions --frames 8",
    "videos": "data tabletop --videos 2",
    "demonstrations": "data record --task lift --episodes 2 --camera-period 3",
}
FIXTURES = {"model": "tiny_model", "backbone": "tiny_backbone", "dino": "tiny_dino"}
TIMINGS = ("per_minute", "minutes", "seconds")


class Inputs(dict):
    def __init__(self, request, folder):
        self._request, self._folder = request, folder

    def __missing__(self, name):
        if name in FIXTURES:
            return self._request.getfixturevalue(FIXTURES[name])
        if name == "pictures":
            return next(self["questions"].rglob("*.jpg")).parent
        assert (
            Command([*MADE_BY[name].split(), "--out", name], self._folder).finish().returncode == 0
        )
        return self._folder / name


def content(path):
    if path.suffix == ".safetensors":
        return {name: array.tobytes() for name, array in load_file(path).items()}
    if path.suffix in (".json", ".jsonl"):
        texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
        return [json.loads(text, object_hook=without_timings) for text in texts]
    return path.read_bytes()


def without_timings(entry):
    return {key: value for key, value in entry.items() if not key.endswith(TIMINGS)}


def results(folder):
    return {
        path.relative_to(folder): content(path)
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


def wait_for_work(command, folder):
    while command.process.is_alive() and not any(folder.glob("out/*")):
        time.sleep(0.01)


@pytest.mark.parametrize(("job", "room"), JOBS)
def test_nothing_is_lost_or_corrupted(job, room, request, tmp_path):
    place = "--study" if job.startswith("modules") else "--out"
    arguments = [*job.format_map(Inputs(request, tmp_path)).split(), place, "out", "--json"]
    calm, troubled, shared = (tmp_path / name for name in ("calm", "troubled", "shared"))
    for folder in (calm, troubled, shared):
        folder.mkdir()
    command = Command(arguments, calm)
    wait_for_work(command, calm)
    started, done = time.monotonic(), command.finish()
    assert done.returncode == 0, done.stderr
    expected, duration = results(calm), time.monotonic() - started

    full = Command(arguments, troubled, largest_file=room).finish()
    assert (full.returncode, "Traceback" in full.stderr) == (2, False), full.stderr
    assert full.stderr.splitlines()[-1].startswith("error: ")
    kills = 0
    for share in np.random.default_rng(0).uniform(0.05, 0.5, 2):
        # A job gives no sign of having resumed, so the time is counted from its lock.
        (troubled / "out/.lock").unlink(missing_ok=True)
        command = Command(arguments, troubled)
        while command.process.is_alive() and not any(troubled.rglob(".lock")):
            time.sleep(0.01)
        kills += command.finish(timeout=share * duration).returncode == -9
    done = Command(arguments, troubled).finish()
    assert (done.returncode, kills > 0) == (0, True), done.stderr
    assert_same(results(troubled), expected)

    twins = [command.finish() for command in [Command(arguments, shared) for _ in range(2)]]
    assert any(done.returncode == 0 for done in twins)
    assert all(done.returncode == 0 or "Another job" in done.stderr for done in twins)
    assert_same(results(shared), expected)


def assert_same(found, expected):
    assert [
        Path(name) for name in {*found, *expected} if found.get(name) != expected.get(name)
    ] == []
