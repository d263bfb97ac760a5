"""The command tree, and the mapping of errors to exit statuses."""

from __future__ import annotations

import sys

import typer

from spatio_cli.commands import (
    adapt,
    arm,
    arm_check,
    ask,
    bench,
    bench_answers,
    bench_libero,
    bench_photos,
    bench_speed,
    calibrate,
    data,
    demo,
    doctor,
    labelling,
    language,
    modules,
    perceive,
    plan,
    policy,
    record,
    training,
    vsi,
)
from spatio_cli.common.groups import flattened

FAILED, BAD_INPUT = 1, 2


def _group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def build_app() -> typer.Typer:
    app = _group("Drive a robot arm from plain RGB and a sentence.")
    for command in (
        demo.demo,
        perceive.perceive,
        plan.plan,
        language.understand,
        ask.ask,
        training.train,
        language.train_parser,
        doctor.doctor,
    ):
        app.command()(flattened(command))
    benchmarks = _group("Measure the model and the policies.")
    for measure in (
        bench.sim,
        bench.perception,
        bench_photos.photos,
        language.instructions,
        bench_answers.answers,
        bench_answers.drift,
        bench.arm,
        bench.camera,
        bench.metaworld,
        bench_libero.libero,
        bench_speed.speed,
    ):
        benchmarks.command()(flattened(measure))
    app.add_typer(benchmarks, name="bench")
    sets = _group("Make data to train on, or to ask about.")
    for maker in (
        labelling.label,
        record.record,
        data.everyday,
        data.life_size,
        data.scenes,
        data.questions,
        data.tabletop,
    ):
        sets.command()(flattened(maker))
    app.add_typer(sets, name="data")
    teaching = _group("Teach a policy by demonstration.")
    teaching.command()(flattened(policy.train))
    app.add_typer(teaching, name="policy")
    questions = _group("Run and score VSI-Bench.")
    for step in (vsi.run, vsi.score, vsi.compare):
        questions.command()(flattened(step))
    app.add_typer(questions, name="vsi")
    hardware = _group("Set up and drive an SO-101 or its emulator, or check any arm's file.")
    for action in (
        arm.run,
        arm_check.check,
        calibrate.calibrate_camera,
        adapt.adapt,
        arm.park,
        arm.release,
        arm.emulate,
    ):
        hardware.command()(flattened(action))
    app.add_typer(hardware, name="arm")
    research = _group("List, fit and measure the plug-in modules.")
    research.command("list")(flattened(modules.list_modules))
    research.command("eval")(flattened(modules.evaluate))
    for job in (modules.prepare, modules.fit, modules.payoff):
        research.command()(flattened(job))
    app.add_typer(research, name="modules")
    return app


def main() -> None:
    try:
        build_app()(prog_name="spatio")
    except Exception as error:
        from spatio_robot import SafetyStopError, SpatioError

        if not isinstance(error, SpatioError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(FAILED if isinstance(error, SafetyStopError) else BAD_INPUT)
