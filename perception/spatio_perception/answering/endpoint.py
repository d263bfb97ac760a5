"""An OpenAI-compatible chat endpoint as a model."""

from __future__ import annotations

import base64
import io
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import requests
from PIL import Image
from spatio_robot import SpatioError
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from spatio_perception.answering.answerer import Answer, check_question
from spatio_perception.io.visuals import Visuals

TRIES = 4
_LONGEST_WAIT = 300.0
_THINKING = (0, 4096, 16384)  # tokens on top of those for the answer
# Some chat templates put the opening tag in the prompt.
_THOUGHT = re.compile(r"\A.*?</think>|\A\s*<think>.*", re.DOTALL)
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
        self._budget_key, self._sampling, self._thinking = "max_tokens", {"temperature": 0}, 0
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
        """A reasoning model thinks out of the same budget, so that is raised if it leaves no answer."""
        request = {"model": self._name, "messages": [{"role": "user", "content": content}]}
        for thinking in (one for one in _THINKING if one >= self._thinking):
            self._thinking = thinking
            text, is_cut_off = self._read(self._ask(request, max_new_tokens + thinking))
            if text or not is_cut_off:
                return self._without_key(text)
        raise SpatioError(f"{self._url} thought for {_THINKING[-1]} tokens, and gave no answer.")

    def _ask(self, request: dict[str, Any], budget: int) -> requests.Response:
        budget_key, sampling = self._budget_key, self._sampling
        while True:
            reply = self._post({**request, **sampling, budget_key: budget})
            if reply.status_code == 200:
                self._budget_key, self._sampling = budget_key, sampling
                return reply
            # Reasoning models refuse these two settings by name.
            if budget_key == "max_tokens" and "max_completion_tokens" in reply.text:
                budget_key = "max_completion_tokens"
            elif sampling and "temperature" in reply.text:
                sampling = {}
            else:
                raise SpatioError(f"{self._url} refused the request: {self._explain(reply)}.")

    def _post(self, body: dict[str, Any]) -> requests.Response:
        """Return a reply of status 200 or 400, after as many tries as are worth making."""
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
                if reply.status_code in (200, 400):
                    return reply
                problem = self._explain(reply)
                if reply.status_code not in _WORTH_RETRYING:
                    break
                with suppress(InvalidHeader):
                    wait = Retry().parse_retry_after(reply.headers.get("Retry-After", ""))
                if wait > _LONGEST_WAIT:
                    problem += f", and it asks for a pause of {wait:.0f} s"
                    break
            if attempt < TRIES:
                time.sleep(wait)
        raise SpatioError(f"{self._url} failed on try {attempt} of at most {TRIES}: {problem}.")

    def _explain(self, reply: requests.Response) -> str:
        return f"HTTP {reply.status_code}: {self._without_key(reply.text)[:200]!r}"

    def _read(self, reply: requests.Response) -> tuple[str, bool]:
        """Return the answer without any thinking before it, and whether the budget ran out."""
        try:
            choice = reply.json()["choices"][0]
            text = _THOUGHT.sub("", choice["message"]["content"] or "")
            return text.strip(), choice.get("finish_reason") == "length"
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SpatioError(f"{self._url} did not reply with a chat completion.") from None

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _data_url(image: np.ndarray) -> str:
    picture, encoded = Image.fromarray(image), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(encoded, "JPEG", quality=92)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
