"""A set of questions and its videos, from a local folder or from the hub."""

from __future__ import annotations

import re
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from spatio_robot import SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.settings_file import decode_text
from spatio_robot.utils.storage import atomic_path

from spatio_perception.vsi.questions import Question, read_questions

HUB_ID = "nyu-visionx/VSI-Bench"
QUESTIONS_FILE, _PRUNED_FILE = "test.jsonl", "pruned_ids.txt"


class QuestionSet:
    """The benchmark's questions and videos.

    ``data`` is a folder with ``test.jsonl``, or a questions file in one. None is the hub's set. A
    video is ``<dataset>/<scene_name>.mp4`` there, or the same inside ``<dataset>.zip``.
    """

    def __init__(self, data: Path | None) -> None:
        self._from_hub = data is None
        self._borrowed: Path | None = None
        if data is None:
            from huggingface_hub.constants import HF_HOME

            # lmms-eval unpacks nothing once its folder exists, so that is only ever read.
            self._borrowed = Path(HF_HOME, "vsibench")
            self._folder, file = Path(HF_HOME, "spatio", "vsibench"), _download(QUESTIONS_FILE)
            pruned = _download(_PRUNED_FILE)
        else:
            named = (data / name for name in (QUESTIONS_FILE, "questions.jsonl"))
            file = next((path for path in named if path.exists()), data)
            if file.is_dir():
                raise SpatioError(f"{data} has no {QUESTIONS_FILE}.")
            self._folder, pruned = file.parent, file.with_name(_PRUNED_FILE)
        self.questions = read_questions(file)
        if pruned.exists():
            ids = set(re.split(r"[\s,]+", decode_text(pruned.read_bytes())))
            for row in self.questions:
                row.pruned = str(row.id) in ids if row.pruned is None else row.pruned

    def video(self, scene: tuple[str, str]) -> Path:
        for name in scene:
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise SpatioError(f"{name!r} cannot be the name of a dataset or a scene.")
        own = Path(scene[0], f"{scene[1]}.mp4")
        if self._borrowed and (self._borrowed / own).exists():
            return self._borrowed / own
        return self._folder / own

    def unpack(self, rows: Sequence[Question]) -> None:
        """Take from the archives those of these rows' videos that are not in the folder yet."""
        missing = sorted({row.scene for row in rows if not self.video(row.scene).exists()})
        for source in sorted({source for source, _ in missing}):
            path = _download(f"{source}.zip") if self._from_hub else self._folder / f"{source}.zip"
            if path.exists():
                self._extract(path, [self.video(scene) for scene in missing if scene[0] == source])

    def _extract(self, path: Path, videos: Sequence[Path]) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                members = {Path(name).name: name for name in archive.namelist()}
                for video in track(
                    [v for v in videos if v.name in members], f"Unpacking {path.name}"
                ):
                    with (
                        archive.open(members[video.name]) as packed,
                        atomic_path(video) as scratch,
                        scratch.open("wb") as file,
                    ):
                        shutil.copyfileobj(packed, file)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise SpatioError(f"{path} is damaged ({error}). Download it again.") from error


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_ID, name, repo_type="dataset"))
    except Exception as error:  # the HTTP client's errors share no base class with the hub's
        reason = str(error.__cause__ or error).splitlines()[0][:200]
        raise SpatioError(
            f"Cannot download {name} of {HUB_ID} ({reason}). Connect, log in with `hf auth login` "
            "if the hub asks for it, or give a local copy with --data."
        ) from error
