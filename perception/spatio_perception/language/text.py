"""Reading people's instructions and phrases."""

from __future__ import annotations

import re
import unicodedata

from spatio_robot import SpatioError

MAX_CHARACTERS = 300
MAX_INSTRUCTION = 4000  # characters, which hold a plan of the most steps


def clean_instruction(text: str) -> str:
    """Clean an instruction as ``clean_text`` does, with commas for mid-sentence line breaks."""
    clean_text(text, MAX_INSTRUCTION)
    return clean_text(re.sub(r"(?<=\w)[ \t]*[\r\n]\s*(?=\S)", ", ", text), 2 * MAX_INSTRUCTION)


def clean_text(text: str, most: int = MAX_CHARACTERS) -> str:
    """Return the text in lower case, with single spaces and no invisible characters.

    This is the form that the reader takes. Empty or overlong text is refused.
    """
    if len(text) > most:
        raise SpatioError(f"The text has {len(text)} characters. Say it in at most {most}.")
    plain = " ".join(unicodedata.normalize("NFKC", text).replace("\u2019", "'").lower().split())
    plain = " ".join("".join(filter(str.isprintable, plain)).split()).strip("\"'\u201c\u201d ")
    if not any(character.isalnum() for character in plain):
        raise SpatioError(
            'The instruction or phrase is empty. Try: "put the red cube in the bowl".'
        )
    return plain
