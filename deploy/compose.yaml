# A cluster of containers, each limited like a small board. See docs/deployment.md.
name: wattdb

x-board: &board
  image: wattdb:local
  pull_policy: never
  restart: unless-stopped
  mem_limit: 2g
  memswap_limit: 2g
  cpus: 1
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "2" }

x-node: &node
  <<: *board
  depends_on:
    master: { condition: service_healthy }
  healthcheck:
    test: grep -qx -e awake -e asleep /var/lib/wattdb/$$(cat /tmp/name)/state
    interval: 5s
    start_period: 2m

x-join: &join join:/run/wattdb-join:ro
x-config: &config ./compose:/etc/wattdb:ro

x-storage: &storage
  <<: *node
  command:
    - sh
    - -c
    - hostname > /tmp/name; exec wattdb serve storage --config /etc/wattdb/node.toml --name $$(hostname)

services:
  master:
    <<: *board
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE: ${WATTDB_BASE:-python:3.14-slim}
    hostname: master
    command: wattdb serve master --config /etc/wattdb/master.toml
    ports:
      - 127.0.0.1:${WATTDB_PORT:-7439}:7439
      - 127.0.0.1:${WATTDB_WEB_PORT:-7441}:7441
    volumes: [master:/var/lib/wattdb, join:/run/wattdb-join, *config]
    healthcheck:
      test: [CMD, bash, -c, "test -f /var/lib/wattdb/master/running.json && : < /dev/tcp/127.0.0.1/7439"]
      interval: 5s
      start_period: 2m

  storage-1:
    <<: *storage
    hostname: storage-1
    volumes: [storage-1:/var/lib/wattdb, *join, *config]

  storage-2:
    <<: *storage
    hostname: storage-2
    volumes: [storage-2:/var/lib/wattdb, *join, *config]

  # A replica does not know its number, so each locks the lowest free one. The master then sees
  # the same names after `down` and `up`.
  processing:
    <<: *node
    command:
      - bash
      - -c
      - |
        for name in processing-{1..64}; do
          exec 9> /var/lib/wattdb/$$name.lock
          flock --nonblock 9 || continue
          echo $$name > /tmp/name
          rm -rf /var/lib/wattdb/$$name
          exec wattdb serve processing --config /etc/wattdb/node.toml --name $$name
        done
        exit 1
    volumes: [swap:/var/lib/wattdb, *join, *config]

  # docker compose run --rm -T bench > energy.html
  bench:
    <<: *board
    profiles: [tools]
    restart: "no"
    cpus: 0
    network_mode: service:master
    entrypoint:
      - sh
      - -c
      - wattdb bench energy --dir /var/lib/wattdb --report /tmp/report.html "$$@" >&2 && cat /tmp/report.html
      - bench
    command: []
    volumes: [master:/var/lib/wattdb, cache:/var/cache/wattdb]

volumes:
  master:
  join:
  storage-1:
  storage-2:
  swap:
  cache:
