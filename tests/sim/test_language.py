import re

import pytest
from spatio_perception.language import templates, words
from spatio_perception.language.questions import QUESTIONS
from spatio_perception.language.sentences import training_sentences
from spatio_perception.language.text import clean_text
from spatio_sim.datasets.questions import TOPICS
from spatio_sim.tasks.look_alikes import RELATIONS
from spatio_sim.tasks.phrasings import HELD_OUT
from spatio_sim.world.catalogue import NEW_KIND, VOCABULARY


@pytest.fixture(scope="module")
def sentences():
    return training_sentences(VOCABULARY, 5000)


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
    for template in (*HELD_OUT["lift"], *HELD_OUT["put"]):
        tokens = template.split()
        without_a_stray = [
            tokens[:i] + tokens[i + 1 :]
            for i, token in enumerate(tokens)
            if token in words.STRAY_WORDS
        ]
        assert not any(grammar.fullmatch("".join(form)) for form in (tokens, *without_a_stray)), (
            template
        )


def test_nor_a_held_out_question_or_way_to_say_where():
    def producible(template, forms):
        grammar = "|".join(as_pattern(form.removesuffix("?")) for form in forms)
        return re.fullmatch(grammar, template.removesuffix("?").replace(" ", ""))

    assert producible("how wide is {o}?", QUESTIONS["width"])
    for topic in TOPICS:
        assert not any(producible(template, QUESTIONS[topic]) for template in HELD_OUT[topic])
    for relation in RELATIONS:
        form = f"{{o}}{templates.LINKS}{templates.TO_ANCHOR[relation]}{{a}}"
        assert not any(
            producible(template, [form]) for template in HELD_OUT[f"relation {relation}"]
        )


def test_held_out_nouns_are_never_trained_on(sentences):
    used = {word for sentence in sentences for word in re.findall("[a-z]+", sentence.text)}
    assert not (used | set(words.OTHER_NOUNS)) & {*words.HELD_OUT_NOUNS, NEW_KIND}


def test_sentences_are_clean_and_their_labels_point_at_the_right_words(sentences):
    for sentence in sentences:
        assert clean_text(sentence.text) == sentence.text
        named = {piece.part[1] for piece in sentence.pieces if piece.part and piece.kind}
        assert sentence.verb != "put" or named == {"object", "destination"}
        for piece in sentence.pieces:
            if piece.kind in VOCABULARY.kinds:
                assert any(
                    noun in piece.text for noun in words.SYNONYMS.get(piece.kind, [piece.kind])
                )
