"""A loopback endpoint that gives the statuses in ``script``, and then its ``content``.

A status may come with a Retry-After, as a pair. A function ``reply`` gives status and body instead.
"""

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
            if isinstance(status, tuple):
                self.send_response(status[0])
                self.send_header("Retry-After", status[1])
                self.end_headers()
                return
            good = {"choices": [{"message": {"content": httpd.content}}]}
            if httpd.reply:
                status, good = httpd.reply(body)
            self.send_response(200 if status == "odd" else status)
            self.end_headers()
            self.wfile.write(
                json.dumps(good if status == 200 or httpd.reply else f"bad key {KEY}").encode()
            )

        def log_message(self, *_):
            pass

    monkeypatch.setenv("SPATIO_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.script, httpd.requests, httpd.content, httpd.reply = [], [], " B\n", None
    httpd.address = f"http://127.0.0.1:{httpd.server_port}/v1#theirs"
    threading.Thread(target=httpd.serve_forever, daemon=True).start()
    yield httpd
    httpd.shutdown()
