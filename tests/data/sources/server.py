"""A loopback server that speaks the sources' protocols, and misbehaves on request."""

import base64
import hashlib
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

BUCKET = "/idc-open-data"
SLOW_DOWN = (
    b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"
)
PAGE = b"\n<!DOCTYPE html><html><body>Please sign in</body></html>"


def listing(site, query):
    """A page of S3's ListObjectsV2, whose token means nothing to a client and must be escaped."""
    asked = dict(parse_qsl(query))
    after = base64.b64decode(asked.get("continuation-token", "+/=")[3:]).decode()
    keys = sorted(p.removeprefix(f"{BUCKET}/") for p in site.files if p.startswith(f"{BUCKET}/"))
    keys = [key for key in keys if key.startswith(asked["prefix"]) and key > after]
    text = f"<IsTruncated>{str(len(keys) > site.page).lower()}</IsTruncated>"
    if len(keys) > site.page and asked["list-type"] == "2":
        token = "+/=" + base64.b64encode(keys[site.page - 1].encode()).decode()
        text += f"<NextContinuationToken>{token}</NextContinuationToken>"
    for key in keys[: site.page]:
        content = site.files[f"{BUCKET}/{key}"]
        etag = site.etags.get(f"{BUCKET}/{key}") or hashlib.md5(content).hexdigest()
        text += f"<Contents><Key>{key}</Key><ETag>&quot;{etag}&quot;</ETag>"
        text += f"<Size>{len(content)}</Size></Contents>"
    start = '<?xml version="1.0" encoding="UTF-8"?>\n<ListBucketResult xmlns='
    return f'{start}"http://s3.amazonaws.com/doc/2006-03-01/">{text}</ListBucketResult>'.encode()


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # or some of many connections at once would wait for a second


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

    def do_HEAD(self):
        """The Hub's answer about a large file."""
        site, stored = self.server, self.server.files.get(self.path)
        site.tokens.append(self.headers.get("Authorization"))
        status, headers = (site.faults[self.path] or [(302 if stored else 404, {})]).pop(0)
        if status == 302:
            headers = {"Location": stored, "X-Linked-Etag": f'"{stored.rpartition("/")[2]}"'}
            headers |= {"X-Repo-Commit": "0" * 40, "X-Linked-Size": len(site.files[stored])}
        self.send(status, headers=headers)

    def do_GET(self):
        site = self.server
        site.asked.append((self.path, self.headers.get("Range")))
        fault = site.faults[self.path].pop(0) if site.faults[self.path] else None
        fault = fault or site.rule(self.path)
        body = site.files.get(self.path)
        if self.path.startswith(f"{BUCKET}/?"):
            body = listing(site, self.path.partition("?")[2])
        if fault == "slow down":
            return self.send(503, SLOW_DOWN)
        if isinstance(fault, tuple):
            return self.send(fault[0], PAGE, fault[1])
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
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            start, stop = int(first), min(int(last or len(body)) + 1, len(body))
            if start >= len(body):
                return self.send(416, headers={"Content-Range": f"bytes */{len(body)}"})
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(body)}"
            status, body = 206, body[start:stop]
        if fault in ("cut", "stall"):
            self.send(status, body[: len(body) // 2], headers, len(body))
            return site.closing.wait(10 * (fault == "stall"))
        return self.send(status, body, headers)


@contextmanager
def serving():
    """`files` maps a path and query to bytes, a function that makes them, or a path to redirect to.

    `faults[path]` lists what its next requests meet: a status, alone or with headers, other bytes,
    "page", "cut", "stall" or "slow down". After those, `rule(path)` gives the fault, or None.
    The files below BUCKET are also listed as S3 lists them, `page` at a time.
    """
    site = Server(("127.0.0.1", 0), Handler)
    site.files, site.faults, site.asked = {}, defaultdict(list), []
    site.rule, site.page, site.etags, site.tokens = lambda _: None, 1000, {}, []
    site.closing, site.url = threading.Event(), f"http://127.0.0.1:{site.server_port}"
    threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield site
    finally:
        site.closing.set()
        site.shutdown()
        site.server_close()
