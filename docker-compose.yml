# The cluster set-up. docs/operations.md says what to put in .env.
name: cardiac-audit

x-product: &product
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{ path: .env, required: false }]
  environment:
    SECRET_KEY: ${SECRET_KEY:?Put a long random SECRET_KEY in .env}
    DATABASE_URL: postgresql://audit:${POSTGRES_PASSWORD:?Put a random POSTGRES_PASSWORD of letters and digits in .env}@postgres/audit?connect_timeout=10
    REDIS_URL: redis://redis:6379/0
    PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:${PORT:-8000}}
    LOG_LEVEL: ${LOG_LEVEL:-info}
    CARDIAC_AUDIT_HOME: /data
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  logging: &logging
    driver: local

services:
  migrate:
    <<: *product
    command: migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *product
    command: serve --host 0.0.0.0
    # This computer only. A proxy that ends TLS takes it from there.
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes: ["backups:/data"]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
      interval: 15s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *product
    command: worker --concurrency 2
    # Pages come before runs when the cores are busy.
    cpu_shares: 128
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      test: [CMD-SHELL, "celery --app audit.celery inspect ping --timeout 10 --destination celery@$$(hostname)"]
      interval: 60s
      timeout: 30s
      start_period: 60s

  scheduler:
    <<: *product
    command: scheduler
    healthcheck:
      test: [CMD-SHELL, "find /data/sweep.alive -mmin -1 | grep -q ."]
      interval: 30s
      timeout: 5s
      start_period: 60s

  postgres:
    image: postgres:15
    restart: unless-stopped
    # An error's own text, the statement and the context may all quote a row.
    command: postgres -c log_error_verbosity=terse -c log_min_error_statement=panic -c shared_buffers=512MB -c max_wal_size=4GB
    shm_size: 512m
    environment:
      POSTGRES_USER: audit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a random POSTGRES_PASSWORD of letters and digits in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, audit]
      interval: 5s
      timeout: 5s
      start_period: 60s
    logging: *logging

  redis:
    image: redis:7
    restart: unless-stopped
    command: redis-server --appendonly yes --appendfsync everysec --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      timeout: 5s
      start_period: 30s
    logging: *logging

volumes:
  backups:
  postgres:
  redis:
