#!/bin/sh
# Writes new random passwords into the working folder: services.env for the servers, and pipeline.env for the pods.
set -eu -o noclobber
umask 077
random() { python3 -c 'import secrets; print(secrets.token_hex(20))'; }
admin=$(random) key=$(random) secret=$(random)

cat > services.env <<END
PGPASSWORD=$(random)
MLFLOW_AUTH_ADMIN_PASSWORD=$admin
MLFLOW_FLASK_SERVER_SECRET_KEY=$(random)
AWS_ACCESS_KEY_ID=$key
AWS_SECRET_ACCESS_KEY=$secret
END

cat > pipeline.env <<END
MLFLOW_TRACKING_URI=http://edgekiln-mlflow:5000
MLFLOW_TRACKING_USERNAME=admin
MLFLOW_TRACKING_PASSWORD=$admin
AWS_ENDPOINT_URL=http://edgekiln-store:8333
AWS_ACCESS_KEY_ID=$key
AWS_SECRET_ACCESS_KEY=$secret
END
