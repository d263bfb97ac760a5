import re

import numpy as np
import pytest
from spatio_perception.text import clean_text
from spatio_sim.language import templates, words
from spatio_sim.language.sentences import training_sentence


@pytest.fixture(scope="module")
def sentences():
    rng = np.random.default_rng(0)
    return [training_sentence(rng) for _ in range(5000)]


def as_pattern(template):
    return re.sub(r"[^(|)]+", lambda match: re.escape(match[0].replace(" ", "")), template)


def test_no_training_template_can_produce_a_held_out_one():
    bodies = "|".join(
        as_pattern(template) for group in templates.TRAINING.values() for template in group
    )
    opening = f"({as_pattern(templates.OPENINGS)}|{as_pattern(templates.PREAMBLES)})?"
    closing, chatter = as_pattern(templates.CLOSINGS), f"({'|'.join(words.CHATTER)}){{0,6}}"
    grammar = re.compile(f"{chatter}[,:.]?{opening}({bodies}){closing}?[.!?]?,?{chatter}")
    assert grammar.fullmatch("please put {o} {to} {d} for me.".replace(" ", ""))
    for template in (*templates.HELD_OUT["lift"], *templates.HELD_OUT["put"]):
        tokens = template.split()
        without_a_stray = [
            tokens[:i] + tokens[i + 1 :]
            for i, token in enumerate(tokens)
            if token in words.STRAY_WORDS
        ]
        assert not any(grammar.fullmatch("".join(form)) for form in (tokens, *without_a_stray)), (
            template
        )


def test_held_out_nouns_are_never_trained_on(sentences):
    used = {word for sentence in sentences for word in re.findall("[a-z]+", sentence.text)}
    assert not (used | set(words.OTHER_NOUNS)) & set(words.HELD_OUT_NOUNS)


def test_sentences_are_clean_and_their_labels_point_at_the_right_words(sentences):
    for sentence in sentences:
        assert clean_text(sentence.text) == sentence.text
        assert sentence.verb != "put" or (sentence.object and sentence.destination)
        for mention in filter(None, (sentence.object, sentence.destination)):
            if mention.kind != "unknown":
                assert set(sentence.text[mention.start : mention.end].split()) & set(
                    words.NOUNS[mention.kind]
                )
