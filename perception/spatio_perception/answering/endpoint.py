"""An OpenAI-compatible chat endpoint as a model."""

from __future__ import annotations

import base64
import io
import os
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import requests
from PIL import Image
from spatio_robot import SpatioError

from spatio_perception.answering.answerer import Answer, check_question
from spatio_perception.io.visuals import Visuals

TRIES = 4
_LONGEST_WAIT = 30.0
_WORTH_RETRYING = (408, 409, 429, 500, 502, 503, 504)
_LONGEST_SIDE = 1024


class Endpoint:
    """``address`` is ``URL#NAME``, such as ``http://localhost:8000/v1#my-model``.

    The key comes from SPATIO_API_KEY. OPENAI_API_KEY is sent to api.openai.com alone.
    """

    sampler, frames = "uniform", 16
    shares_prefill = False

    def __init__(self, address: str, timeout: float = 120.0, first_wait: float = 1.0) -> None:
        try:
            parts = urlsplit(address)
        except ValueError as error:
            raise SpatioError("The endpoint's address is not a URL.") from error
        if "@" in parts.netloc or parts.query:
            raise SpatioError("An endpoint's address is logged. Put its key in SPATIO_API_KEY.")
        if not (parts.hostname and parts.fragment):
            raise SpatioError("Name the endpoint's model too: http://localhost:8000/v1#NAME.")
        base = address.partition("#")[0].rstrip("/").removesuffix("/chat/completions")
        self._url, self._name = f"{base}/chat/completions", parts.fragment
        fallback = os.environ.get("OPENAI_API_KEY", "") * (parts.hostname == "api.openai.com")
        self._key = (os.environ.get("SPATIO_API_KEY") or fallback).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SpatioError("The API key has a character that cannot be in one.")
        self._timeout, self._first_wait = timeout, first_wait
        self.identity: dict[str, object] = {"model": f"{base}#{self._name}"}

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        pictures = [
            {"type": "image_url", "image_url": {"url": _data_url(image)}}
            for image in visuals.images
        ]
        answers = []
        for question in questions:
            check_question(question)
            # The pictures come first, so that a server can reuse its cache of them.
            text = self.complete([*pictures, {"type": "text", "text": question}], max_new_tokens)
            answers.append(Answer(text, f"<image>*{len(pictures)}{question}"))
        return answers

    def complete(self, content: str | list[Any], max_new_tokens: int) -> str:
        messages = [{"role": "user", "content": content}]
        return self._ask(
            {
                "model": self._name,
                "messages": messages,
                "temperature": 0,
                "max_tokens": max_new_tokens,
            }
        )

    def _ask(self, body: dict[str, Any]) -> str:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        for attempt in range(1, TRIES + 1):
            wait = self._first_wait * 2 ** (attempt - 1)
            try:
                reply = requests.post(
                    self._url,
                    json=body,
                    headers=headers,
                    timeout=self._timeout,
                    allow_redirects=False,
                )
            except requests.Timeout:
                problem = f"no reply within {self._timeout:g} s"
            except requests.RequestException as error:
                problem = f"it cannot be reached ({type(error).__name__})"
            else:
                if reply.status_code == 200:
                    return self._without_key(self._content(reply))
                problem = f"HTTP {reply.status_code}: {self._without_key(reply.text)[:200]!r}"
                if reply.status_code not in _WORTH_RETRYING:
                    break
                asked = reply.headers.get("Retry-After", "")
                wait = float(asked) if asked.isdecimal() else wait
            if attempt < TRIES:
                time.sleep(min(wait, _LONGEST_WAIT))
        raise SpatioError(f"{self._url} failed on try {attempt} of at most {TRIES}: {problem}.")

    def _content(self, reply: requests.Response) -> str:
        try:
            return str((reply.json()["choices"][0]["message"]["content"] or "").strip())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SpatioError(f"{self._url} did not reply with a chat completion.") from None

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _data_url(image: np.ndarray) -> str:
    picture, encoded = Image.fromarray(image), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(encoded, "JPEG", quality=92)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
