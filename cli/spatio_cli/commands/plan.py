"""``spatio plan``."""

from __future__ import annotations

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spatio_cli.common.groups import ArmPluginOptions, DetectorOptions
from spatio_cli.common.loading import parser_of, plugged_in
from spatio_cli.common.options import ArmName, Json, ParserName
from spatio_cli.common.output import module_lines, report, working

if TYPE_CHECKING:
    import numpy as np
    from spatio_perception import Perception, SceneObject
    from spatio_perception.scene.plans import Referent
    from spatio_policies.runtime.preview import Preview
    from spatio_robot import Camera, Kinematics

_PAST_LIMITS = 0.25  # by which a limp joint may read outside its range


def plan(
    image: Annotated[Path, typer.Argument(help="A photograph of the table.")],
    instruction: Annotated[str, typer.Argument(help='Such as "put the banana in the bowl".')],
    camera: Annotated[
        Path,
        typer.Option(help="A ROS camera_info YAML, with base_from_camera or link_from_camera."),
    ],
    depth: Annotated[
        Path | None,
        typer.Option(help="A depth sensor's 16-bit PNG in millimetres, or float .npy in metres."),
    ] = None,
    arm: ArmName = "so101",
    joints: Annotated[
        str | None,
        typer.Option(
            help="The arm's joints in the photograph, in radians and with commas between them. "
            "A camera on the arm needs them. Default: its home pose."
        ),
    ] = None,
    allow_unfamiliar: Annotated[
        bool, typer.Option("--allow-unfamiliar", help="Plan even if the geometry is in doubt.")
    ] = False,
    out: Annotated[Path, typer.Option(help="The folder for the overlay.")] = Path("runs"),
    parser: ParserName = None,
    *,
    modules: ArmPluginOptions,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Draw the masks, the grasp and the path for an instruction on a photograph. It needs no arm."""
    with working():
        from spatio_perception import load_image
        from spatio_perception.export import check_images
        from spatio_perception.io.depth_files import load_depth
        from spatio_perception.io.images import save_image
        from spatio_perception.language.text import clean_instruction
        from spatio_policies.runtime.preview import StillSource, preview
        from spatio_robot import Kinematics, SpatioError, load_camera
        from spatio_robot.model.arm_file import load_arm
        from spatio_robot.model.camera_body import with_camera_body
        from spatio_robot.utils.storage import unused_paths

        clean_instruction(instruction)
        reader = parser_of(parser)
        pilot, plugins = plugged_in("skills", **asdict(modules))
        calibration, description = load_camera(camera), load_arm(arm)
        if calibration.mount:
            if joints is None:
                raise SpatioError(
                    f"{camera} is of a camera on the arm. Give --joints, as they were in the picture."
                )
            description = with_camera_body(description, calibration.mount)
        kinematics = Kinematics(description)
        pose = _read_joints(joints, kinematics)
        calibration = kinematics.placed(calibration, pose)
        if calibration.mount:
            _check_view(calibration)
        check_images([image], calibration)
        picture = load_image(image)
        sensor = load_depth(depth, picture, calibration) if depth else None
        out.mkdir(parents=True, exist_ok=True)
        perceiver = models.load(pilot.choose_model(models.model, plugins))
        pilot.pair_with(perceiver.plug_in(plugins).use_parser(reader).fingerprint)
        seen = perceiver.perceive(
            picture, calibration, instruction=instruction, sensor_depth=sensor
        )
        policy = pilot.start(kinematics, StillSource(seen.scene), instruction)
        planned = preview(policy, kinematics, seen.scene, pose, allow_unfamiliar)
        with unused_paths(out, image.stem, {"overlay": ".plan.png"}) as files:
            save_image(files["overlay"], planned.draw(seen))
        steps = _steps(seen, planned)
    result = {
        "planned": planned.outcome.code == "planned",
        "outcome": planned.outcome.code,
        "reason": planned.outcome.reason,
        "familiar": seen.scene.familiar,
        "overlay": str(files["overlay"]),
        "steps": steps,
        "modules": dict(planned.notes),
    }
    lines = [
        f"  {role}: {step[role]['label']} at ({', '.join(f'{value:.3f}' for value in step[role]['position'])}) m"
        for step in steps
        for role in ("object", "destination")
        if step[role]
    ]
    lines += module_lines(planned.notes)
    report(result, as_json, [planned.outcome.reason, *lines, f"Overlay: {files['overlay']}"])
    raise typer.Exit(0 if planned.outcome.code in ("planned", "done") else 1)


def _read_joints(text: str | None, kinematics: Kinematics) -> np.ndarray:
    import numpy as np
    from spatio_robot import SpatioError

    arm = kinematics.description
    try:
        joints = np.array(arm.home if text is None else text.strip("[]() ").split(","), float)
    except ValueError:
        joints = np.empty(0)
    if len(joints) != len(arm.joints):
        raise SpatioError(
            f"--joints takes {len(arm.joints)} numbers with commas between them: "
            f"{', '.join(arm.joints)}."
        )
    for name, value, lower, upper in zip(
        arm.joints, joints, kinematics.lower, kinematics.upper, strict=True
    ):
        if not lower - _PAST_LIMITS <= value <= upper + _PAST_LIMITS:
            raise SpatioError(
                f"--joints puts {name} at {value:g}, outside its range of {lower:.2f} to "
                f"{upper:.2f}. Give radians."
            )
    return joints


def _check_view(camera: Camera) -> None:
    from spatio_robot import SpatioError

    if camera.pose.translation[2] <= camera.table_height:
        raise SpatioError("--joints puts the camera below the table.")


def _steps(seen: Perception, planned: Preview) -> list[dict[str, Any]]:
    """One for each move. Without a plan, they give whatever the phrases found beyond doubt."""
    from spatio_perception.export import describe_object
    from spatio_perception.language.intents import plan_of

    scene = seen.scene

    def step(
        skill: str, things: list[SceneObject | None], grasp: dict[str, Any] | None
    ) -> dict[str, Any]:
        first, second = (thing and describe_object(seen, thing) for thing in things)
        return {"skill": skill, "object": first, "destination": second, "grasp": grasp}

    if planned.moves:
        return [
            step(
                goal.skill,
                [goal.object, goal.destination or next(iter(goal.anchors), None)],
                {
                    "position": route.fingers.mean(0).round(5).tolist(),
                    "width": round(math.dist(*route.fingers), 5),
                },
            )
            for (goal, _), route in zip(planned.moves, planned.routes, strict=True)
        ]

    def found(referent: Referent | None) -> SceneObject | None:
        is_clear = referent and referent.is_looked_for and referent.text not in scene.ambiguous
        return scene.best(referent.text) if referent and is_clear else None

    return [
        step(one.skill, [found(one.object), found(next(iter(one.destinations), None))], None)
        for one in plan_of(scene.intent).steps
    ]
