"""Reading people's instructions and phrases."""

from __future__ import annotations

import unicodedata

from spatio_robot import SpatioError

MAX_CHARACTERS = 300


def clean_text(text: str) -> str:
    """Lower case, single spaces and no invisible characters: the form that the reader reads."""
    if len(text) > MAX_CHARACTERS:
        raise SpatioError(
            f"The text has {len(text)} characters. Say it in at most {MAX_CHARACTERS}."
        )
    plain = " ".join(unicodedata.normalize("NFKC", text).replace("\u2019", "'").lower().split())
    plain = " ".join("".join(filter(str.isprintable, plain)).split()).strip("\"'\u201c\u201d ")
    if not any(character.isalnum() for character in plain):
        raise SpatioError(
            'The instruction or phrase is empty. Try: "put the red cube in the bowl".'
        )
    return plain
