# For a trial on one machine: export QSS_ADMIN_TOKEN=$(openssl rand -hex 24), then `docker compose up`.
x-qss: &qss
  build: .
  read_only: true
  tmpfs: [/tmp]
  environment:
    QSS_DATABASE_URL: postgresql://qss:qss@postgres/qss
    QSS_REDIS_URL: redis://redis/0
    QSS_ADMIN_TOKEN: ${QSS_ADMIN_TOKEN:?set it to 32 or more random characters}
    QSS_MAIL_URL: ${QSS_MAIL_URL:-}
    QSS_MAIL_DOMAINS: ${QSS_MAIL_DOMAINS:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  postgres:
    image: postgres:15
    environment: {POSTGRES_USER: qss, POSTGRES_PASSWORD: qss}
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck: {test: "pg_isready -h 127.0.0.1 -U qss", interval: 2s, retries: 30}
  redis:
    image: redis:7
  migrate:
    <<: *qss
    command: migrate
    depends_on:
      postgres: {condition: service_healthy}
  api:
    <<: *qss
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *qss
    command: worker

volumes:
  store:
