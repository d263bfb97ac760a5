"""The rows of a questions or predictions file: ours, lmms-eval's or VLMEvalKit's."""

from __future__ import annotations

import ast
import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import decode_text

MAX_BYTES = 500_000_000
_DELIMITERS = {".tsv": "\t", ".csv": ","}
_VLMEVALKIT = {"index": "id", "candidates": "options", "answer": "ground_truth"}
_LONGEST_OPTIONS = 10_000
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")

Rows = Iterator[tuple[str, Any]]


def read_rows(path: Path) -> Rows:
    """Yield each row's place in the file, in words, and its content."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SpatioError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for questions.")
        raw = path.read_bytes()
    except OSError as error:
        raise SpatioError(f"Cannot read {path}: {error.strerror}.") from error
    if (suffix := path.suffix.lower()) == ".xlsx":
        return _named(path, _sheet_cells(path, raw))
    if suffix in _DELIMITERS:
        return _named(path, _text_cells(path, decode_text(raw), _DELIMITERS[suffix]))
    return _json_rows(path, decode_text(raw))


def _json_rows(path: Path, text: str) -> Rows:
    # Values are taken one after another, so that any layout of them is read, and keeps its lines.
    decoder, start, counted, line = json.JSONDecoder(), 0, 0, 1
    while start < len(text):
        if text[start].isspace() or text[start] in "[],\ufeff\x1a":
            start += 1
            continue
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, start = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is too large")
            raise SpatioError(f"{path}, line {line}: this is not valid JSON ({reason}).") from error
        if isinstance(value, dict) and isinstance(value.get("logs"), list):
            yield from ((f"log {number}", row) for number, row in enumerate(value["logs"], 1))
        else:
            yield f"line {line}", value


def _text_cells(path: Path, text: str, delimiter: str) -> Iterator[list[Any]]:
    try:
        lines = io.StringIO(text.rstrip("\x1a"), newline="")
        yield from csv.reader(lines, delimiter=delimiter, strict=True)
    except csv.Error as error:
        raise SpatioError(f"{path} is not a whole table: {error}.") from error


def _sheet_cells(path: Path, raw: bytes) -> list[list[Any]]:
    import openpyxl

    try:
        if sum(one.file_size for one in zipfile.ZipFile(io.BytesIO(raw)).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES // 10**6} MB")
        sheet = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True).worksheets[
            0
        ]
        return [["" if cell is None else cell for cell in row] for row in sheet.values]
    except Exception as error:  # those of zip, XML and openpyxl share no base class
        raise SpatioError(f"{path} is not a readable workbook: {error}.") from error


def _named(path: Path, table: Iterator[list[Any]] | list[list[Any]]) -> Rows:
    """Yield a table's rows as dictionaries, keyed by the first row that is not empty."""
    names: list[str] = []
    for number, cells in enumerate(table, 1):
        if not any(str(cell).strip() for cell in cells):
            continue
        if not names:
            names = [str(cell).strip().lower() for cell in cells]
            if "question_type" not in names:
                raise SpatioError(f"{path}, row {number}: the header has no column question_type.")
        elif any(str(cell).strip() for cell in cells[len(names) :]):
            raise SpatioError(f"{path}, row {number}: it has more cells than the header.")
        else:
            yield f"row {number}", dict(zip(names, cells, strict=False))


def in_our_columns(row: Any) -> Any:
    """Return a row of any of the three kinds under VSI-Bench's own column names."""
    if not isinstance(row, dict):
        return row
    if "question_type" not in row:
        return _from_lmms_eval(row)
    if "ground_truth" not in row and "answer" in row:
        renamed = {_VLMEVALKIT[key]: row[key] for key in _VLMEVALKIT if key in row}
        if video := row.get("video"):
            path = PurePosixPath(str(video))
            renamed |= {"dataset": path.parent.name, "scene_name": path.stem}
        row = renamed | row
    if isinstance(options := row.get("options"), str) and options.strip():
        row = {**row, "options": _listed(options.strip())}
    return row


def _listed(text: str) -> list[str]:
    """Parse a list of options as Python prints it, or as NumPy does, without commas."""
    if len(text) <= _LONGEST_OPTIONS and re.fullmatch(r"\[[\s,]*\]", _QUOTED.sub("", text)):
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(one) for one in _QUOTED.findall(text)]
    raise SpatioError("its options are not a list such as ['A. left', 'B. right'].")


def _from_lmms_eval(row: dict[str, Any]) -> dict[str, Any]:
    """Return the question and prediction in a row of lmms-eval's log.

    It logs a question under the name of its metric, or else as ``doc``.
    """
    inner = (
        value for value in row.values() if isinstance(value, dict) and "question_type" in value
    )
    question, reply = next(inner, row), row.get("filtered_resps")
    while isinstance(reply, list):
        reply = next(iter(reply), None)
    return question if reply is None else {"prediction": reply, **question}
