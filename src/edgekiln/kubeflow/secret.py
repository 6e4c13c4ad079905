"""Turns a mounted Secret into what MLflow, the store's client and git read."""

import os
import re
import shlex
from pathlib import Path

from edgekiln.kubeflow import CA_FILE

VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO")
SSH_KEY, KNOWN_HOSTS = "ssh-privatekey", "known_hosts"
GIT_LOGIN = '!f() { echo "username=${GIT_USERNAME:-git}"; echo "password=$GIT_PASSWORD"; }; f'


def environment_from(secret: Path, private: Path) -> dict[str, str]:
    """Each key in capitals is a variable. `private` takes the files that are made."""
    keys = (file for file in secret.glob("*") if VARIABLE.fullmatch(file.name))
    # A value that was made with `echo` ends in a line break.
    variables = {file.name: file.read_text("utf-8").rstrip("\r\n") for file in keys}
    if (secret / CA_FILE).exists():
        import certifi

        trusted = Path(os.environ.get("SSL_CERT_FILE") or certifi.where()).read_bytes()
        (private / CA_FILE).write_bytes(b"\n".join([trusted, (secret / CA_FILE).read_bytes()]))
        variables = dict.fromkeys(CA_VARIABLES, str(private / CA_FILE)) | variables
    if (secret / SSH_KEY).exists():
        # ssh refuses a key that others may read, as they may a mounted one.
        (key := private / SSH_KEY).touch(0o600)
        key.write_bytes((secret / SSH_KEY).read_bytes())
        options = ["-i", str(key), "-o", "BatchMode=yes", "-o", f"UserKnownHostsFile={secret / KNOWN_HOSTS}"]
        variables["GIT_SSH_COMMAND"] = shlex.join(["ssh", *options])
    if "GIT_PASSWORD" in variables:
        variables |= {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "credential.helper",
            "GIT_CONFIG_VALUE_0": GIT_LOGIN,
        }
    return variables | {"GIT_TERMINAL_PROMPT": "0"}
