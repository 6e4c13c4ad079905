#!/bin/sh
# MLflow with logins, on PostgreSQL and an S3 store. Clients reach the store through it, and need no keys of their own.
# It makes the buckets mlflow, for itself, and dvc, for the projects' data.
# The database's address and password come from libpq's variables (PGHOST, PGUSER, PGPASSWORD), so no log shows them.
set -eu
: "${PGPASSWORD:?}" "${MLFLOW_AUTH_ADMIN_PASSWORD:?}" "${MLFLOW_FLASK_SERVER_SECRET_KEY:?}" "${ALLOWED_HOSTS:?}"
database=postgresql+psycopg2:///mlflow

export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_AUTH_CONFIG_PATH=/tmp/auth.ini
cat > "$MLFLOW_AUTH_CONFIG_PATH" <<END
[mlflow]
default_permission = READ
database_uri = $database
admin_username = admin
auth_cache_ttl_seconds = 60
END

python - <<END
import boto3

store = boto3.client("s3")
for name in {"mlflow", "dvc"} - {bucket["Name"] for bucket in store.list_buckets()["Buckets"]}:
    store.create_bucket(Bucket=name)
END

exec mlflow server --app-name basic-auth --host "${LISTEN:-0.0.0.0}" --port "${PORT:-5000}" --workers "${WORKERS:-2}" \
  --allowed-hosts "$ALLOWED_HOSTS" --backend-store-uri "$database" --artifacts-destination s3://mlflow
