"""A loopback endpoint that gives the statuses in ``script``, and then its ``content``."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-not-a-real-key"


def serve(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            httpd.requests.append((self.path, self.headers["Authorization"], body))
            status = httpd.script.pop(0) if httpd.script else 200
            if status == "slow":
                time.sleep(0.6)
                return
            good = {"choices": [{"message": {"content": httpd.content}}]}
            self.send_response(200 if status == "odd" else status)
            self.end_headers()
            self.wfile.write(json.dumps(good if status == 200 else f"bad key {KEY}").encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("SPATIO_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.script, httpd.requests, httpd.content = [], [], " B\n"
    httpd.address = f"http://127.0.0.1:{httpd.server_port}/v1#theirs"
    threading.Thread(target=httpd.serve_forever, daemon=True).start()
    yield httpd
    httpd.shutdown()
