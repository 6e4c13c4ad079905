"""Stands in for Kubeflow Pipelines' API, and for an image registry that hands out tokens."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

TOKEN, DIGEST = "let-me-in", "sha256:" + "b" * 64
KINDS = {
    "experiments": ("experiments", "experiment_id"),
    "pipelines": ("pipelines", "pipeline_id"),
    "versions": ("pipeline_versions", "pipeline_version_id"),
    "upload_version": ("pipeline_versions", "pipeline_version_id"),
    "runs": ("runs", "run_id"),
    "recurringruns": ("recurringRuns", "recurring_run_id"),
}


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    def do_HEAD(self):
        if self.headers["Authorization"] != "Bearer pull":
            self.answer(401, WWW_Authenticate=f'Bearer realm="http://{self.headers["Host"]}/token",service="images"')
        else:
            self.answer(200 if self.path == "/v2/edgekiln/manifests/1" else 404, Docker_Content_Digest=DIGEST)

    def do_GET(self):
        url, state = urlparse(self.path), self.server.state
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if url.path == "/token":
            return self.answer(200, {"token": "pull"})
        if not url.path.startswith("/pipeline/apis/v2beta1/"):
            return self.answer(200, "<html>Log in</html>")
        if url.path.endswith("/healthz"):
            return self.answer(200, {"multi_user": True})
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(401, {"message": "unauthenticated"})
        if re.search(r"/runs/\d+$", url.path):
            return self.answer(*state["answers"].pop(0))
        if found := re.search(r"/recurringruns/(\d+):disable$", url.path):
            state["recurringRuns"][int(found[1])]["status"] = "DISABLED"
            return self.answer(200, {})
        field, key = KINDS[url.path.rpartition("/")[2]]
        things = state.setdefault(field, [])
        if self.command == "GET":
            names = [one["stringValue"] for one in json.loads(query.get("filter", "{}")).get("predicates", [])]
            return self.answer(200, {field: [one for one in things if not names or one["display_name"] in names]})
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        thing = {"display_name": query["name"], "file": body} if "name" in query else json.loads(body)
        things.append(thing | {key: str(len(things)), "status": "ENABLED"})
        return self.answer(200, things[-1])

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def fake_kubeflow():
    """Yields its address, and what it holds. `answers` is what it says of a run, poll by poll."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.state = {"answers": []}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", server.state
        finally:
            server.shutdown()
