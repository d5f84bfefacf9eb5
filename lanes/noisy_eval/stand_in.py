"""A stand-in for a hosted model, and no model: it adds two numbers, imperfectly, on a loopback port."""

import random
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

LARGEST_KNOWN = 160
"""It is wrong about any larger sum."""
SLIPS, REFUSALS = 0.02, 0.005


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if random.random() < REFUSALS:
            self.send_error(429)
            return
        total = sum(map(int, parse_qs(urlsplit(self.path).query)["n"]))
        if total > LARGEST_KNOWN or random.random() < SLIPS:
            total += 10
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"The sum is {total}.".encode())

    def log_message(self, *arguments: object) -> None:
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
