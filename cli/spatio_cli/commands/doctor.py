"""``spatio doctor``."""

from __future__ import annotations

import typer

from spatio_cli.common.groups import ModelOptions
from spatio_cli.common.options import Json
from spatio_cli.common.output import report, table, working


def doctor(*, models: ModelOptions, as_json: Json = False) -> None:
    """Try each part of the installation, and name the fix for any that fails."""
    from spatio_cli.common.checks import run_checks

    with working():
        checks = run_checks(models.model, models.device, models.dtype)
    healthy = all(check["ok"] for check in checks)
    rows = [["ok" if check["ok"] else "FAIL", check["name"], check["detail"]] for check in checks]
    report({"ok": healthy, "checks": checks}, as_json, table(rows))
    raise typer.Exit(0 if healthy else 1)
