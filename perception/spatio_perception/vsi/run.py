"""Running a model on a question set, a video at a time. The folder ends up as::

job.json             the settings, which a resumed run must repeat
videos/              each finished video's rows
predictions.jsonl    all rows, in the set's order
summary.json, chart.svg
"""

from __future__ import annotations

import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatio_robot import Plugins, SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import Ranks
from spatio_robot.utils.storage import (
    FORMAT_VERSION,
    library_versions,
    read_document,
    write_document,
    write_text,
)

from spatio_perception.answering.answerer import Answer, Answerer, check_question
from spatio_perception.io.video import Video, check_sampling
from spatio_perception.io.visuals import Visuals
from spatio_perception.slots import ChoiceProtocol
from spatio_perception.vsi import parsing
from spatio_perception.vsi.chart import write_chart
from spatio_perception.vsi.dataset import QuestionSet
from spatio_perception.vsi.questions import MAX_NEW_TOKENS, Question
from spatio_perception.vsi.scoring import score

Scene = tuple[str, str]
_LONGEST_IN_WORDS = 40  # tokens, where an option is to be written out


@dataclass(frozen=True)
class Options:
    """The settings of a run. With no ``frames`` or ``sampler``, the model's own are used."""

    frames: int | None = None
    sampler: str | None = None
    input: str = "video"
    limit: int | None = None
    parser: str = parsing.DEFAULT_PARSER
    skip_broken: bool = False
    protocol: str | None = None  # a module that puts multiple-choice questions another way

    def __post_init__(self) -> None:
        check_sampling(self.sampler, self.frames)
        parsing.find_parser(self.parser)
        if self.input not in ("video", "images"):
            raise SpatioError(f"Unknown input {self.input!r}. Choose video or images.")


def run(
    load: Callable[[], Answerer], data: Path | None, out: Path, options: Options, ranks: Ranks
) -> dict[str, Any] | None:
    """Run or resume the benchmark.

    The first rank returns the summary, and the others None. The model is loaded only after the
    videos have been checked.
    """
    plugins = Plugins(["protocol"], protocol=[options.protocol] if options.protocol else [])
    protocol, whole = plugins.one("protocol", None), QuestionSet(data)
    rows = whole.questions[: options.limit]
    by_scene: dict[Scene, list[Question]] = {}
    for row in rows:
        for prompt in _prompts(row, protocol):
            check_question(prompt)
        by_scene.setdefault(row.scene, []).append(row)
    if ranks.is_first:
        whole.unpack(rows)
    ranks.wait()
    broken = dict(ranks.gather(_check_videos(whole, ranks.share(list(by_scene)))))
    if broken and (not options.skip_broken or len(broken) == len(by_scene)):
        raise _broken_error(broken, len(by_scene))

    model = load()
    settings = {
        "job": "vsi run",
        **model.identity,
        "frames": options.frames or model.frames,
        "sampler": options.sampler or model.sampler,
        "input": options.input,
        "questions": _digest(whole.questions),
        **({"protocol": plugins.named("protocol")[0]} if protocol else {}),
    }
    job = _Job(model, whole, out, settings, ranks.index, protocol)
    with ranks.job_folder(out, settings):
        pending = [s for s in by_scene if s not in broken and job.unanswered(by_scene[s])]
        ranks.wait()
        summary = None
        try:
            failures = [job.answer(by_scene[s]) for s in track(ranks.share(pending), "Videos")]
            broken |= dict(ranks.gather([failure for failure in failures if failure]))
        finally:
            # Also when it is cut short, so that what was answered can be scored, as partial.
            if ranks.is_first and any(out.glob("videos/*/[!.]*.json")):
                summary = job.finish(list(broken.values()), options.parser, ranks.count)
    if broken and (not options.skip_broken or len(broken) == len(by_scene)):
        raise _broken_error(broken, len(by_scene))
    return summary


def _prompts(row: Question, protocol: ChoiceProtocol | None) -> list[str]:
    if protocol is None or row.numeric:
        return [row.to_prompt()]
    return protocol.prompts(row.stem, list(row.choices.values()))


def _check_videos(whole: QuestionSet, scenes: Sequence[Scene]) -> list[tuple[Scene, str]]:
    problems = []
    for scene in track(scenes, "Checking the videos"):
        try:
            video = Video(whole.video(scene))
            video.read([0, len(video) - 1])
        except SpatioError as error:
            problems.append((scene, str(error)))
    return problems


def _broken_error(broken: dict[Scene, str], videos: int) -> SpatioError:
    listing = "".join(f"\n  {problem}" for problem in broken.values())
    way_out = "" if len(broken) == videos else ", or leave them out with --skip-broken"
    return SpatioError(
        f"{len(broken)} of {videos} videos cannot be used. Mend them{way_out}:{listing}"
    )


def _digest(rows: Sequence[Question]) -> str:
    content = [(row.id, row.scene, row.to_prompt(), row.ground_truth) for row in rows]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


@dataclass
class _Job:
    model: Answerer
    whole: QuestionSet
    out: Path
    settings: dict[str, Any]
    rank: int
    protocol: ChoiceProtocol | None

    def _file(self, scene: Scene) -> Path:
        return self.out / "videos" / scene[0] / f"{scene[1]}.json"

    def _stored(self, scene: Scene) -> list[dict[str, Any]]:
        return read_document(self._file(scene))["rows"] if self._file(scene).exists() else []

    def unanswered(self, rows: Sequence[Question]) -> list[Question]:
        done = {row["id"] for row in self._stored(rows[0].scene)}
        return [row for row in rows if row.id not in done]

    def answer(self, rows: Sequence[Question]) -> tuple[Scene, str] | None:
        """Answer and store one video's questions. Returns the problem if it cannot be decoded."""
        scene, rows = rows[0].scene, self.unanswered(rows)
        try:
            video = Video(self.whole.video(scene))
            indices = video.sample(self.settings["sampler"], self.settings["frames"])
            visuals = video.read(indices)
        except SpatioError as error:
            return scene, str(error)
        if self.settings["input"] == "images":
            visuals = Visuals(visuals.images)
        # An endpoint's answers are paid for, so each is stored as it arrives.
        for batch in [rows] if self.model.shares_prefill else [[row] for row in rows]:
            prompts = [_prompts(row, self.protocol) for row in batch]
            longest = _LONGEST_IN_WORDS if self.protocol else MAX_NEW_TOKENS
            answers = iter(self.model.answer(visuals, list(itertools.chain(*prompts)), longest))
            records = [
                self._record(row, [next(answers) for _ in own]) | {"frame_indices": indices}
                for row, own in zip(batch, prompts, strict=True)
            ]
            write_document(
                self._file(scene), {"rank": self.rank, "rows": self._stored(scene) + records}
            )
        return None

    def _record(self, row: Question, answers: Sequence[Answer]) -> dict[str, Any]:
        record: dict[str, Any] = {
            "id": row.id,
            "prediction": answers[0].text,
            "prompt": answers[0].prompt,
        }
        if self.protocol and not row.numeric:
            outputs = [answer.text for answer in answers]
            chosen = self.protocol.choose(outputs, list(row.choices.values()))
            record |= {"prediction": list(row.choices)[chosen], "outputs": outputs}
        if self.protocol:
            record["protocol"] = self.settings["protocol"]
        return record

    def finish(self, skipped: Sequence[str], parser: str, processes: int) -> dict[str, Any]:
        """Score all that the folder holds, so that a smaller ``--limit`` loses no earlier answer."""
        questions = self.whole.questions
        scenes = {row.scene for row in questions}
        stored = {record["id"]: record for scene in scenes for record in self._stored(scene)}
        extra = {"set_size": len(questions), "format_version": FORMAT_VERSION}
        lines = [row.model_dump() | stored[row.id] | extra for row in questions if row.id in stored]
        predictions = self.out / "predictions.jsonl"
        write_text(predictions, "".join(json.dumps(line) + "\n" for line in lines))
        summary = score([Question.model_validate(line) for line in lines], parser)
        summary["notes"] += [f"Left out: {problem}" for problem in skipped]
        summary |= {
            "predictions": str(predictions),
            "chart": str(self.out / "chart.svg"),
            "settings": self.settings,
            "processes": processes,
            "versions": library_versions(),
        }
        write_chart(self.out / "chart.svg", summary)
        write_document(self.out / "summary.json", summary)
        return summary
