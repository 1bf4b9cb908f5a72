"""Stands in for a chat service on PORT. Each body becomes a line of /run/received, and its time one of /run/received-at."""

import sys
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with open("/run/received-at", "a") as times:
            print(datetime.now(UTC).isoformat(), file=times)
        with open("/run/received", "ab") as received:
            received.write(body.strip() + b"\n")
        self.send_response(200)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()
