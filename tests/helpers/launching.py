"""Running the command as two real processes."""

import json
import os
import socket
import subprocess
import sys


def on_two_ranks(*arguments, cwd, program=("-m", "spatio_cli")):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    done = subprocess.run(
        [*launcher, *program, *map(str, arguments), "--json"],
        cwd=cwd,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr
