"""``spatio modules``."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spatio_cli.commands.bench import MAX_EPISODES
from spatio_cli.common.groups import LibraryOptions, ModelOptions
from spatio_cli.common.loading import model_of_job, shared_work
from spatio_cli.common.options import Json, Modules, Seed, Stream
from spatio_cli.common.output import report, table, working

if TYPE_CHECKING:
    from spatio_research.study.study import Study

STUDY = Path("runs/study")

Choice = Annotated[
    str, typer.Argument(metavar="NAME[:key=value,...]", help="From spatio modules list.")
]
StudyFolder = Annotated[
    Path, typer.Option("--study", help="The shared records. What is missing is made, and resumes.")
]
Scale = Annotated[
    float, typer.Option(min=0.001, max=100, help="Multiplies the number of records used.")
]


def list_modules(as_json: Json = False) -> None:
    """Show every installed module, ours or not."""
    from spatio_robot import SpatioError
    from spatio_robot.utils.plugins import find_module, module_names

    modules: list[dict[str, Any]] = []
    for name in module_names():
        try:
            module = find_module(name)
            flags, is_recommended = [f"--{flag}" for flag in module.uses], module.recommended
            kind, summary, paper = module.kind, module.summary, module.paper is not None
        except SpatioError as error:
            kind, flags, summary, paper, is_recommended = "broken", [], str(error), False, False
        modules.append(
            {
                "name": name,
                "kind": kind,
                "flags": flags,
                "summary": summary,
                "paper": paper,
                "recommended": is_recommended,
            }
        )
    rows = [
        [
            row["name"],
            row["kind"],
            " ".join(row["flags"]),
            "recommended" if row["recommended"] else "",
            row["summary"],
        ]
        for row in modules
    ]
    report(modules, as_json, table(rows))


@contextmanager
def _study(
    folder: Path, scale: float, library: LibraryOptions, models: ModelOptions
) -> Iterator[Study]:
    with shared_work(models, compiled=False) as (ranks, load):
        from spatio_research.study.study import open_study

        own = library.open()
        with open_study(folder, load(model_of_job(folder)), scale, ranks, own) as study:
            yield study


def prepare(
    folder: StudyFolder = STUDY,
    scale: Scale = 1.0,
    *,
    library: LibraryOptions,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Build the roll-outs and features that the methods are fitted and measured on."""
    with _study(folder, scale, library, models) as study:
        sizes = study.build()
    report(
        {"folder": str(folder), **sizes},
        as_json,
        [f"{name}: {size}" for name, size in sizes.items()],
    )


def _job(text: str, job: str) -> tuple[str, Any]:
    from spatio_robot import SpatioError
    from spatio_robot.utils.plugins import Choice, find_module

    choice = Choice.parse(text)
    target = getattr(find_module(choice.name), job)
    if target is None:
        raise SpatioError(f"{choice.name} has nothing to {job}.")
    return choice.name, choice.prepare(target)


def fit(
    choice: Choice,
    out: Annotated[Path, typer.Option(help="The folder for the new file.")] = Path("runs"),
    folder: StudyFolder = STUDY,
    scale: Scale = 1.0,
    *,
    library: LibraryOptions,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Fit a module to a model, or have a data tool weigh a training set."""
    from spatio_robot.utils.storage import unused_paths

    name, run = _job(choice, "fit")
    out.mkdir(parents=True, exist_ok=True)
    with _study(folder, scale, library, models) as study:
        fitted = run(study)
        with unused_paths(out, name, {"fit": fitted.suffix}) as files:
            fitted.save(path := files["fit"])
    report({"name": name, "file": str(path), **fitted.notes}, as_json, [f"Wrote {path}"])


def evaluate(
    choice: Choice,
    folder: StudyFolder = STUDY,
    scale: Scale = 1.0,
    paper: Annotated[
        bool, typer.Option("--paper", help="Test its paper's claim on a small problem instead.")
    ] = False,
    *,
    library: LibraryOptions,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Measure a module beside its baselines."""
    from spatio_robot import SpatioError
    from spatio_robot.utils.storage import library_versions, write_document

    if paper:
        if (folder, scale, library, models) != (STUDY, 1.0, LibraryOptions(), ModelOptions()):
            raise SpatioError(
                "--paper runs a problem of its own on the CPU. "
                "Leave out --study, --scale, --library, --model, --device and --dtype."
            )
        _reproduce(choice, as_json)
        return
    name, run = _job(choice, "evaluate")
    with _study(folder, scale, library, models) as study:
        result = {"name": name, "rows": run(study), "model": study.model, "choice": choice}
        write_document(
            folder / "results" / f"{name}.json", {**result, "versions": library_versions()}
        )
    report(result, as_json, _lines(result["rows"]))


def _reproduce(text: str, as_json: bool) -> None:
    from spatio_robot import SpatioError
    from spatio_robot.utils.plugins import Choice, find_module

    choice = Choice.parse(text)
    target = find_module(choice.name).paper
    if target is None:
        raise SpatioError(f"{choice.name} has no reproduction of its paper.")
    with working():
        result = {"name": choice.name, **choice.prepare(target)(), "choice": text}
    report(result, as_json, [f"The paper's claim: {result['claim']}", *_lines(result["rows"])])


def payoff(
    uncertainty: Annotated[
        list[str] | None,
        typer.Option(help="The estimators. Default: nhsic_index, unless --modules is given."),
    ] = None,
    task: Annotated[str, typer.Option(help="The task, which is run with --hard.")] = "lift",
    episodes: Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="How many.")] = 150,
    seed: Seed = 0,
    phrasing: Annotated[str, typer.Option(help="held-out, or validation.")] = "held-out",
    out: Annotated[Path, typer.Option(help="The folder. The same one resumes.")] = Path(
        "runs/payoff"
    ),
    stream: Stream = True,
    modules: Modules = None,
    *,
    library: LibraryOptions,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Measure what modules buy on hard tables, beside none and simpler ways of declining as often."""
    with shared_work(models) as (ranks, load):
        from spatio_research.study.payoff import measure_payoff

        seeds = range(seed, seed + episodes)
        chosen = {
            "uncertainty": uncertainty or ([] if modules else ["nhsic_index"]),
            "modules": modules or [],
        }
        own, begun_with = library.open(), model_of_job(out / "plain")
        result = measure_payoff(
            chosen,
            task,
            seeds,
            phrasing,
            out,
            lambda model: load(model or begun_with),
            ranks,
            stream,
            own,
        )
    report(result, as_json, _lines(result["rows"]))


def _lines(rows: list[dict[str, Any]]) -> list[str]:
    def figure(value: float | None, interval: list[float] | None) -> str:
        shown = "n/a" if value is None else f"{value:.3g}"
        return f"{shown} ({interval[0]:.3g} to {interval[1]:.3g})" if interval else shown

    cells = [
        [
            row["name"],
            figure(row["ours"], row.get("interval")),
            row["unit"],
            row.get("verdict", ""),
            figure(row["baseline"], row.get("baseline_interval")),
            row.get("baseline_name", ""),
        ]
        for row in rows
    ]
    return table([["", "ours (95 % interval)", "", "", "baseline", ""], *cells])
