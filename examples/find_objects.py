"""Find things in a picture, in metres: python examples/find_objects.py IMAGE CAMERA.yaml PHRASE...

``spatio demo`` leaves a picture and its calibration to try: runs/demo.png and runs/demo.camera.yaml.
"""

import sys

from spatio_perception import Perceiver, load_image
from spatio_robot import load_camera

image, calibration, *phrases = sys.argv[1:]
scene = Perceiver.load().perceive(load_image(image), load_camera(calibration), find=phrases).scene
for phrase in phrases:
    thing = scene.best(phrase)
    print(f"{phrase}: {thing.position.round(3).tolist() if thing else 'not found'}")
