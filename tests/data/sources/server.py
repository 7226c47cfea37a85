"""A loopback server that speaks the sources' protocols, and misbehaves on request."""

import hashlib
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = b"\n<!DOCTYPE html><html><body>Please sign in</body></html>"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body=b"", headers=None, length=None):
        self.send_response(status)
        for key, value in {"Content-Length": length or len(body), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def do_GET(self):
        site = self.server
        site.asked.append((self.path, self.headers.get("Range")))
        fault = site.faults[self.path].pop(0) if site.faults[self.path] else None
        body = site.files.get(self.path)
        if isinstance(fault, int) or body is None:
            return self.send(fault or 404, PAGE)
        if isinstance(body, str):
            return self.send(302, headers={"Location": body})
        if fault == "page":
            return self.send(200, PAGE)
        body = fault if isinstance(fault, bytes) else body() if callable(body) else body
        status, headers = 200, {"ETag": f'"{hashlib.md5(body).hexdigest()}"'}
        same = self.headers.get("If-Range", headers["ETag"]) == headers["ETag"]
        # TCIA zips a series as it sends it, and so cannot resume.
        if self.headers.get("Range") and same and "getImage" not in self.path:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            if start >= len(body):
                return self.send(416, headers={"Content-Range": f"bytes */{len(body)}"})
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        if fault in ("cut", "stall"):
            self.send(status, body[: len(body) // 2], headers, len(body))
            return site.closing.wait(10 * (fault == "stall"))
        return self.send(status, body, headers)


@contextmanager
def serving():
    """`files` maps a path and query to bytes, a function that makes them, or a path to redirect to.

    `faults[path]` lists what its next requests meet: a status, other bytes, "page", "cut", "stall".
    """
    site = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    site.files, site.faults, site.asked = {}, defaultdict(list), []
    site.closing, site.url = threading.Event(), f"http://127.0.0.1:{site.server_port}"
    threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield site
    finally:
        site.closing.set()
        site.shutdown()
        site.server_close()
