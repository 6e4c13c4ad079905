"""The pipeline's second runner: `edgekiln submit` on the user's machine, and what surrounds a stage in its pod."""

SECRET_FOLDER = "/run/edgekiln/secret"
VOLUME_FOLDER = "/run/edgekiln/volume"
CA_FILE = "ca.crt"
