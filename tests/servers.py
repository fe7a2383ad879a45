"""Servers on the loopback address: a web server, a real S3 server, and a proxy that misbehaves."""

import contextlib
import functools
import http.client
import http.server
import re
import socket
import subprocess
import threading
import time
import urllib.parse
from pathlib import Path

KEYS = {"access_key_id": "dummy-key", "secret_access_key": "dummy-secret"}
EDITED = "Wed, 01 Jan 2020 00:00:00 GMT"


class Quiet(http.server.SimpleHTTPRequestHandler):
    """Python's own server, which lists folders and knows no ranges."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *arguments):
        pass


class Ranged(Quiet):
    """With ranges and tags, and no listing."""

    def send_head(self):
        path = Path(self.translate_path(self.path))
        if not path.is_file():
            return self.send_error(404)
        content, status = path.read_bytes(), 200
        headers = {"ETag": f'"{path.stat().st_mtime_ns}"', "Last-Modified": EDITED}
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, length = int(asked[1]), len(content)
            if start >= length:
                return self.send_error(416)
            content, status = content[start : int(asked[2] or length) + 1], 206
            headers["Content-Range"] = f"bytes {start}-{start + len(content) - 1}/{length}"
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)


class Buckets(Ranged):
    """The listings of Google's XML interface and of Azure's, two entries a page."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        asked = dict(urllib.parse.parse_qsl(query))
        if "delimiter" not in asked:
            return super().do_GET()
        azure, prefix = "comp" in asked, asked.get("prefix", "")
        start = int(asked.get("marker" if azure else "continuation-token", 0))
        folder = Path(self.translate_path(path), prefix)
        entries = sorted(folder.iterdir()) if folder.is_dir() else []
        page = "".join(self._entry(prefix + e.name, e, azure) for e in entries[start : start + 2])
        token = "NextMarker" if azure else "NextContinuationToken"
        more = f"<{token}>{start + 2}</{token}>" if entries[start + 2 :] else ""
        body = f"<Result><Blobs>{page}</Blobs>{more}</Result>" if azure else f"<R>{page}{more}</R>"
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body.encode())

    def _entry(self, name, path, azure):
        if path.is_dir():
            if azure:
                return f"<BlobPrefix><Name>{name}/</Name></BlobPrefix>"
            return f"<CommonPrefixes><Prefix>{name}/</Prefix></CommonPrefixes>"
        size, tag = path.stat().st_size, path.stat().st_mtime_ns
        if azure:
            return (
                f"<Blob><Name>{name}</Name><Properties><Etag>{tag}</Etag><Content-Type/>"
                f"<Last-Modified>{EDITED}</Last-Modified>"
                f"<Content-Length>{size}</Content-Length></Properties></Blob>"
            )
        return (
            f'<Contents><Key>{name}</Key><Size>{size}</Size><ETag>"{tag}"</ETag>'
            "<LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
        )


class Proxy(Quiet):
    """Notes each request. `server.fault(path)` may give a status, "cut" or "stall"."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers))
        time.sleep(self.server.delay)
        fault = self.server.fault(self.path)
        if fault == "stall":
            time.sleep(0.5)
        if isinstance(fault, int):
            return self.send_error(fault)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.behind)) as to:
            to.request(self.command, self.path, headers=dict(self.headers))
            reply = to.getresponse()
            content = reply.read()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        if "Content-Length" not in reply.headers:
            self.send_header("Content-Length", len(content))
        self.end_headers()
        self.close_connection = fault == "cut"
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_HEAD = do_GET


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, address):  # a client that gave up
        pass


@contextlib.contextmanager
def serving(handler, folder=None):
    with Server(("127.0.0.1", 0), functools.partial(handler, directory=folder)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def proxy(port):
    with serving(Proxy) as server:
        server.behind, server.requests, server.delay, server.fault = port, [], 0, lambda path: None
        yield server


@contextlib.contextmanager
def s3(folder):
    """rclone's server, whose buckets are the folders in `folder`. Gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = "rclone", "serve", "s3", folder, "--addr", f"127.0.0.1:{port}", "--config", ""
    options = "--auth-key", ",".join(KEYS.values()), "--dir-cache-time", "0s"
    with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield port
        finally:
            server.kill()
