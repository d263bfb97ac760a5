"""Ask questions that share one pass over a picture: python examples/ask_about_a_picture.py IMAGE QUESTION..."""

import sys

from spatio_perception import Visuals, load_answerer, load_image

image, *questions = sys.argv[1:]
answers = load_answerer().answer(Visuals([load_image(image)]), questions)
for question, answer in zip(questions, answers, strict=True):
    print(question, answer.text)
