# A whole cluster on one host. It runs the demo, and leaves the outputs in ./results/demo:
#   docker compose up --scale worker=4
# docs/cluster.md shows how to run your own table.
name: fullrobin

x-fullrobin: &fullrobin
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  security_opt: ["no-new-privileges:true"]

services:
  key:
    <<: *fullrobin
    command: ["keygen", "--if-missing"]
    network_mode: none
    volumes:
      - keys:/keys

  # Docker creates a missing ./results as root's, and the coordinator is not root.
  folder:
    <<: *fullrobin
    user: root
    entrypoint: ["chown", "1000", "/results"]
    network_mode: none
    volumes:
      - ./results:/results

  worker:
    <<: *fullrobin
    command:
      - worker
      - --listen=0.0.0.0:7420
      - --threads=${FULLROBIN_THREADS:-1}
      - --allow=${FULLROBIN_ALLOW:-}
    working_dir: /data
    volumes:
      - keys:/keys:ro
      - ${FULLROBIN_FOLDER:-.}:/data:ro
    deploy:
      replicas: 2
    restart: on-failure
    healthcheck:
      test: ["CMD", "fullrobin", "status", "--workers=127.0.0.1:7420"]
      interval: 10s
      timeout: 10s
      start_period: 30s
    depends_on:
      key:
        condition: service_completed_successfully

  # The name "worker" has an address for each replica, and the coordinator dials them all.
  coordinator:
    <<: *fullrobin
    command: ["demo", "--workers=worker:7420", "--out=/results/demo"]
    working_dir: /data
    stop_signal: SIGINT
    volumes:
      - keys:/keys:ro
      - ${FULLROBIN_FOLDER:-.}:/data:ro
      - ./results:/results
    depends_on:
      folder:
        condition: service_completed_successfully
      worker:
        condition: service_healthy

volumes:
  keys:

networks:
  default:
    internal: true
