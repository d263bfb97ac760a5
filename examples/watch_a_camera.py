"""Follow a camera with a stream, which encodes only what has changed since the last picture."""

import gymnasium
import spatio_sim  # noqa: F401  (it registers the environments)
from spatio_perception import Perceiver

env = gymnasium.make("spatio/Lift-v0")
observation, info = env.reset(seed=0)
stream = Perceiver.load().stream()
for _ in range(5):
    seen = stream.perceive(observation["pixels"], info["camera"], instruction=info["instruction"])
    thing = seen.scene.best(seen.scene.intent.object)
    print(f"encoded {seen.encoded:.0%}: {thing.label} at {thing.position.round(3).tolist()}")
    turned = observation["agent_pos"] + [0.05, 0, 0, 0, 0, 0]
    observation, *_ = env.step(env.unwrapped.action_for(turned))
env.close()
