"""A small HTTP service that turns a title into a slug: app.py PORT"""

import json
import re
import sys
import unicodedata
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from urllib.parse import parse_qs, urlsplit


def slug(title: str) -> str:
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", title) if not unicodedata.combining(letter))
    return "-".join(re.findall(r"[^\W_]+", letters.casefold()))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/health":
            self.reply(200, {"ready": True})
        elif url.path != "/slug":
            self.reply(404, {"error": "no such path"})
        elif found := slug(parse_qs(url.query).get("title", [""])[0]):
            self.reply(200, {"slug": found})
        else:
            self.reply(422, {"error": "the title has no letter or digit"})

    def reply(self, status: int, body: dict[str, object]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    # HTTPServer would look up the host's name first, which can take seconds.
    TCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
