"""An HTTP server and client, which tests copy into a project. Those of Python take long to import."""

import os
import socket
import sys
from contextlib import suppress


def serve(answer):
    """`answer` gives the status and the body for a path."""
    server = socket.create_server(("127.0.0.1", int(os.environ["LANE_PORT"])))
    print("listening", flush=True)
    while True:
        with suppress(ConnectionError), server.accept()[0] as client, client.makefile() as request:
            head = []
            while line := request.readline().strip():
                head.append(line)
            if head:  # a probe of the port sends nothing
                status, body = answer(head[0].split()[1])
                client.sendall(f"HTTP/1.0 {status} -\r\n\r\n{body}".encode())


def get(port, path):
    """Returns the status and the body."""
    with socket.socket() as server:
        server.connect(("127.0.0.1", int(port)))
        server.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        head, _, body = server.makefile().read().partition("\n\n")
    return int(head.split()[1]), body


if __name__ == "__main__":
    status, body = get(*sys.argv[1:])
    print(body)
    sys.exit(status != 200)
