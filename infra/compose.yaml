# MLflow on PostgreSQL and an S3 store, for a team on one machine. In this folder:
#   ./make-secrets.sh && docker compose --env-file services.env up --detach
# Both ports are on loopback. For others, put a proxy with TLS in front, and add its name to ALLOWED_HOSTS.
name: edgekiln

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?run make-secrets.sh}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?run make-secrets.sh}

services:
  mlflow:
    build: {context: .., dockerfile: components/Dockerfile, target: mlflow}
    restart: unless-stopped
    env_file: services.env
    environment:
      <<: *keys
      PGHOST: postgres
      PGUSER: mlflow
      AWS_ENDPOINT_URL: http://store:8333
      ALLOWED_HOSTS: localhost:*,127.0.0.1:*
    ports: ["127.0.0.1:5000:5000"]
    mem_limit: 3g
    depends_on:
      postgres: {condition: service_healthy}
      store: {condition: service_started}

  postgres:
    image: postgres:17.6
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${PGPASSWORD:?run make-secrets.sh}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
    mem_limit: 2g
    volumes: ["postgres:/var/lib/postgresql/data"]

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=1024
      -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    mem_limit: 4g
    volumes: ["store:/data"]

volumes:
  postgres:
  store:
