import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILES = {"config.json": b"{}", "model.safetensors": b"weights", "pytorch_model.bin": b"unused"}
FILES |= dict.fromkeys(("tokenizer.json", "vocab.json", "merges.txt"), b"{}")


class Mirror(BaseHTTPRequestHandler):
    """It serves files by name, lists none, and answers anything else with a bare 404."""

    def do_HEAD(self):
        body = FILES.get(self.path.rpartition("/")[2]) if "/resolve/" in self.path else None
        self.send_response(404 if body is None else 200)
        if body is not None:
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{body.hex()}"')
        self.send_header("Content-Length", len(body or b""))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def test_a_mirror_with_no_listing_serves_just_the_files_that_are_used(tmp_path):
    program = (
        "from spatio_perception.model.hub import fetch;"
        "print(*sorted(file.name for file in fetch('owner/model').iterdir()))"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path),
        }
        ran = subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        server.shutdown()
    assert ran.stdout.split() == ["config.json", "model.safetensors", "tokenizer.json"], ran.stderr
