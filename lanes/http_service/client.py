"""One request to the service."""

import json
from contextlib import closing
from http.client import HTTPConnection


def get(port: str, path: str) -> dict[str, object]:
    with closing(HTTPConnection("127.0.0.1", int(port), timeout=10)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return {"status": response.status, "body": json.load(response)}
