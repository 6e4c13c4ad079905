"""Asks an image's registry for its digest. A tag can move, and KFP's cache would not notice."""

import os
import re

import requests
from docker import auth
from docker.utils import parse_repository_tag

from edgekiln.errors import ClusterError, one_line, root_cause
from edgekiln.progress import note

MANIFESTS = ", ".join(
    f"application/vnd.{kind}+json"
    for kind in (
        "oci.image.index.v1",
        "oci.image.manifest.v1",
        "docker.distribution.manifest.list.v2",
        "docker.distribution.manifest.v2",
    )
)
ANSWER_SECONDS = 15
PUSH = "Build it from edgekiln's components/Dockerfile, push it, and set kubeflow.image."


def pinned(image: str) -> str:
    """`NAME@DIGEST`. One that is already so is let through where only the cluster can reach its registry."""
    name, reference = parse_repository_tag(image)
    has_digest, name = "@" in image, parse_repository_tag(name)[0]
    try:
        answer = _manifest(name, reference or "latest")
    except requests.RequestException as error:
        fault = f"cannot reach the registry of {image} ({root_cause(error) or one_line(error, 120)})."
    else:
        if answer.status_code == 404:
            raise ClusterError(f"there is no image {image}. {PUSH}")
        if digest := answer.ok and answer.headers.get("Docker-Content-Digest"):
            return f"{name}@{digest}"
        fault = f"{image} is missing, or its registry refuses your login ({answer.status_code} {answer.reason})."
    if not has_digest:
        raise ClusterError(f"{fault} Push it and run `docker login`, or set kubeflow.image to NAME@DIGEST.")
    note(f"warning: {fault} The cluster will try it.")
    return image


def _manifest(name: str, reference: str) -> requests.Response:
    registry, path = auth.resolve_repository_name(name)
    podmans = os.environ.get("REGISTRY_AUTH_FILE") or f"{os.environ.get('XDG_RUNTIME_DIR')}/containers/auth.json"
    stored = (auth.load_config(file).resolve_authconfig(registry) or {} for file in (podmans, None))
    entry = {key.lower(): value for key, value in next(filter(None, stored), {}).items()}
    login = (entry["username"], entry["password"]) if entry.get("password") else None
    if registry == auth.INDEX_NAME:
        registry, path = f"registry-1.{registry}", path if "/" in path else f"library/{path}"
    scheme = "http" if re.fullmatch(r"(localhost|127\.0\.0\.1)(:\d+)?", registry) else "https"
    url, headers = f"{scheme}://{registry}/v2/{path}/manifests/{reference}", {"Accept": MANIFESTS}
    answer = requests.head(url, headers=headers, auth=login, timeout=ANSWER_SECONDS)
    kind, _, challenge = answer.headers.get("WWW-Authenticate", "").partition(" ")
    if answer.status_code != 401 or kind.lower() != "bearer":
        return answer
    asked = requests.utils.parse_dict_header(challenge) | {"scope": f"repository:{path}:pull"}
    granted = requests.get(str(asked.pop("realm")), asked, auth=login, timeout=ANSWER_SECONDS)
    if not granted.ok:
        return granted
    token = granted.json().get("token") or granted.json().get("access_token")
    return requests.head(url, headers=headers | {"Authorization": f"Bearer {token}"}, timeout=ANSWER_SECONDS)
