"""Serves the example page, and sends its audio back. Only this machine can connect.

python server.py [PORT]
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

from websockets import ConnectionClosed, Headers, Origin, Request, Response
from websockets.sync.server import ServerConnection, serve

import zerodelay as zd

RATE, CHANNELS, DTYPE, OPTIONS = json.loads('[@samplerate@, @channels@, "@dtype@", @options@]')
FILES = {
    "index.html": "text/html",
    "worklet.mjs": "text/javascript",
    "zerodelay.mjs": "text/javascript",
    "zerodelay.wasm": "application/wasm",
}


def coders() -> tuple[zd.Decoder, zd.Encoder]:
    return zd.Decoder(samplerate=RATE, channels=CHANNELS, dtype=DTYPE), zd.Encoder(
        RATE, CHANNELS, DTYPE, **OPTIONS
    )


def echo(socket: ServerConnection) -> None:
    decoder, encoder = coders()
    try:
        while True:
            samples = decoder.decode(socket.recv(decode=False))
            # Here `samples` is a NumPy array of frames by channels. Do with it what you like.
            if len(samples):
                socket.send(encoder.encode(samples))
    except zd.Error as error:
        socket.close(1007, str(error)[:100])
    except ConnectionClosed:
        pass


def page(socket: ServerConnection, request: Request) -> Response | None:
    name = request.path.partition("?")[0].removeprefix("/") or "index.html"
    if name == "audio":
        return None
    if name not in FILES:
        return socket.respond(404, "Not found\n")
    body = Path(__file__).with_name(name).read_bytes()
    headers = {"Content-Type": FILES[name], "Content-Length": str(len(body)), "Connection": "close"}
    return Response(200, "OK", Headers(headers), body)


def main(port: int) -> None:
    # Pages of other sites may not connect. Programs send no origin.
    origins = [None, *(Origin(f"http://{host}:{port}") for host in ("localhost", "127.0.0.1"))]
    with serve(echo, "127.0.0.1", port, origins=origins, compression=None, process_request=page) as server:
        coders()  # The first ones compile.
        print(f"Open http://localhost:{port}", flush=True)
        with suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if sys.argv[1:] else 8000)
    except (OSError, ValueError, OverflowError) as error:
        sys.exit(f"{error}; give a free port: python server.py PORT")
