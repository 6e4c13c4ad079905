"""A real Kubernetes API server and garbage collector on loopback. It has no nodes, so it runs no pod."""

import json
import os
import ssl
import subprocess
import threading
import time
import typing
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pydantic import BaseModel
from support import free_port, run, serving, wait_for

NAMESPACE = "team"
CRDS = os.environ.get("EDGEKILN_CRDS")
"""A folder with Trainer's and KServe's own definitions. Without it, Trainer's come from its Python models."""


class Cluster:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.logs = {}
        """By a pod's name, the container whose log it has."""

    def kubeconfig(self, token):
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.folder / "tls.crt")}
        settings = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": NAMESPACE}}],
            "current-context": "test",
        }
        (file := self.folder / f"kubeconfig-{token[-12:]}").write_text(json.dumps(settings))
        return file

    def kubectl(self, *arguments, sending=(), check=True):
        command = ["kubectl", f"--kubeconfig={self.kubeconfig('admin')}", f"--cache-dir={self.folder}", *arguments]
        text = "\n".join(map(json.dumps, sending))
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        assert not (check and result.returncode), result.stderr
        return result

    def create(self, *objects, dry=False, check=True):
        options = ["--validate=strict", "--warnings-as-errors", "--output=json", *["--dry-run=server"] * dry]
        return self.kubectl("create", "--filename=-", *options, sending=objects, check=check)

    def items(self, kind):
        return json.loads(self.kubectl("get", kind, "--output=json").stdout)["items"]

    def set_status(self, kind, name, status):
        self.kubectl("patch", kind, name, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status}))


def _schema(kind):
    arguments = [one for one in typing.get_args(kind) if one is not type(None)]
    if (origin := typing.get_origin(kind)) in (list, dict):
        inner = _schema(arguments[-1])
        return (
            {"type": "array", "items": inner} if origin is list else {"type": "object", "additionalProperties": inner}
        )
    if origin:
        return _schema(arguments[0])
    if isinstance(kind, type) and issubclass(kind, BaseModel) and "actual_instance" not in kind.model_fields:
        fields = {field.alias or name: _schema(field.annotation) for name, field in kind.model_fields.items()}
        return {"type": "object", "properties": fields}
    plain = {str: "string", int: "integer", bool: "boolean"}
    return {"type": plain[kind]} if kind in plain else {"x-kubernetes-preserve-unknown-fields": True}


def _trainer_definition(kind):
    from kubeflow_trainer_api import models

    schema, plural = _schema(getattr(models, f"TrainerV1alpha1{kind}")), f"{kind.lower()}s"
    del schema["properties"]["metadata"]
    version = {"name": "v1alpha1", "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.trainer.kubeflow.org"},
        "spec": {
            "group": "trainer.kubeflow.org",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


@contextmanager
def _kubelet(cluster):
    """All that the API server asks of a node here: a container's log."""

    class Logs(BaseHTTPRequestHandler):
        def do_GET(self):
            process = cluster.logs[self.path.split("/")[3]]
            self.send_response(200)
            self.end_headers()
            with process.log.open("rb") as log:
                while process.poll() is None:
                    self.wfile.write(log.read())
                    time.sleep(0.1)
                self.wfile.write(log.read())

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.folder / "tls.crt", cluster.folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Logs) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "here"}})
        address, port = {"type": "InternalIP", "address": "127.0.0.1"}, {"Port": server.server_port}
        cluster.set_status("node", "here", {"addresses": [address], "daemonEndpoints": {"kubeletEndpoint": port}})
        yield
        server.shutdown()


@contextmanager
def control_plane(folder):
    cluster, etcd, peer = Cluster(folder, free_port()), free_port(), f"http://127.0.0.1:{free_port()}"
    store, key, certificate = f"http://127.0.0.1:{etcd}", folder / "tls.key", folder / "tls.crt"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *names)
    (folder / "tokens").write_text("admin,admin,admin,system:masters\n")
    with ExitStack() as running:

        def start(program, port, **options):
            (own := Path(folder, program)).mkdir()
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            running.enter_context(serving([program, *flags], port, own))

        start("etcd", etcd, listen_client_urls=store, advertise_client_urls=store, listen_peer_urls=peer)
        tls = {"bind_address": "127.0.0.1", "tls_cert_file": certificate, "tls_private_key_file": key}
        start(
            "kube-apiserver",
            cluster.port,
            **tls,
            secure_port=cluster.port,
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            etcd_servers=store,
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            enable_admission_plugins="OwnerReferencesPermissionEnforcement",
            service_account_issuer=f"https://127.0.0.1:{cluster.port}",
            service_account_key_file=certificate,
            service_account_signing_key_file=key,
        )
        wait_for(lambda: not cluster.kubectl("get", "--raw=/readyz", check=False).returncode)
        if CRDS:
            cluster.kubectl("create", f"--filename={CRDS}")
        else:
            cluster.create(*map(_trainer_definition, ["TrainJob", "TrainingRuntime"]))
        wait_for(
            lambda: not cluster.kubectl("wait", "--for=condition=Established", "crd", "--all", check=False).returncode
        )
        strict = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": strict}})
        start(
            "kube-controller-manager",
            port := free_port(),
            **tls,
            secure_port=port,
            kubeconfig=cluster.kubeconfig("admin"),
            leader_elect="false",
            controllers="garbagecollector,serviceaccount",
        )
        wait_for(lambda: cluster.items("serviceaccounts"))
        running.enter_context(_kubelet(cluster))
        yield cluster
