"""The command in a process of its own, forked from one that has imported the slow libraries."""

import multiprocessing
import os
import resource
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        "torch",
        "transformers.models.smolvlm.modeling_smolvlm",
        "transformers.models.llama.modeling_llama",
        "accelerate",
        "open3d",
        "scipy.stats",
        "scipy.interpolate",
    ]
)


def _run(arguments, cwd, logs, environment, largest_file):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number in (1, 2):
        os.dup2(os.open(logs / str(number), os.O_WRONLY), number)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["spatio", *arguments]
    runpy.run_module("spatio_cli", run_name="__main__")


class Command:
    """Started at once. With ``largest_file``, a write past so many bytes fails as on a full disk."""

    def __init__(self, arguments, cwd, largest_file=None):
        self._arguments, self._logs = list(map(str, arguments)), tempfile.TemporaryDirectory()
        logs = Path(self._logs.name)
        for number in "12":
            (logs / number).touch()
        self.process = _SERVER.Process(
            target=_run, args=(self._arguments, cwd, logs, dict(os.environ), largest_file)
        )
        self.process.start()

    def finish(self, timeout=600):
        self.process.join(timeout)
        self.process.kill()
        self.process.join()
        with self._logs as logs:
            out, errors = (Path(logs, number).read_text() for number in "12")
        return subprocess.CompletedProcess(self._arguments, self.process.exitcode, out, errors)
