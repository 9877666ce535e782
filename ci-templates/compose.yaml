# PostgreSQL, the server, a scheduler and two workers. Copy this into a folder of its own, beside
#   project/   your agent_reach.yaml and recipes
#   .env       REACH_CI_SOURCE, POSTGRES_PASSWORD, AGENT_REACH_SERVER_TOKEN, and what your settings read
name: reach-ci

x-reach-ci: &reach-ci
  build:
    context: ${REACH_CI_SOURCE:?set it to the path or git URL of a clone of reach-ci}
    dockerfile: ci-templates/Dockerfile
  env_file: .env
  environment:
    AGENT_REACH_DATABASE_URL: postgresql://reach:${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}@postgres/reach
    AGENT_REACH_SERVER_TOKEN: ${AGENT_REACH_SERVER_TOKEN:?make one with openssl rand -hex 24}
    # A container's own name changes each time, and state is kept for each host.
    AGENT_REACH_HOST: ${AGENT_REACH_HOST:-compose}
  volumes:
    - ./project:/work:ro
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reach]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  server:
    <<: *reach-ci
    # Name each recipe that callers may run with --expose.
    command: [serve, --host, 0.0.0.0, --enable-metrics, --expose, hn-digest]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
      interval: 30s
      start_period: 30s

  scheduler:
    <<: *reach-ci
    command: [schedule, run, --alive-file, /tmp/alive]
    healthcheck:
      test: [CMD, sh, -c, "find /tmp/alive -mmin -3 | grep -q ."]
      interval: 30s
      start_period: 30s

  worker:
    <<: *reach-ci
    command: [worker]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, agent-reach, worker, --check]
      interval: 30s
      start_period: 30s

volumes:
  database:
