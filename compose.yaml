# Postgres behind the proxy, for this machine alone. docs/install.md explains it.
# There are no default passwords: set POSTGRES_PASSWORD and SERVICE_PASSWORD in .env.
name: pgtags

x-program: &program
  build: .
  read_only: true
  volumes: [/tmp] # Large rows wait here, so it is not a tmpfs.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-proxy: &proxy
  <<: *program
  depends_on:
    admin:
      condition: service_completed_successfully
  stop_grace_period: 30s # longer than --shutdown-timeout

x-proxy-environment: &proxy-environment
  PGTAGS_UPSTREAM: postgres://pgtags_service@postgres:5432/places?sslmode=disable
  PGPASSWORD: ${SERVICE_PASSWORD:?add a line SERVICE_PASSWORD=... to .env}
  PGTAGS_ALLOW_PLAINTEXT: "true" # only while the port is published on loopback

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_DB: places
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["data:/var/lib/postgresql"]
    shm_size: 256mb
    healthcheck:
      # By TCP, since the image first runs a temporary server on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      retries: 30

  # Installs the functions and the proxy's role, then exits. Run other commands in it too.
  admin:
    <<: *program
    depends_on:
      postgres:
        condition: service_healthy
    command: [migrate, up, --service-role, pgtags_service]
    environment:
      PGTAGS_UPSTREAM: postgres://postgres@postgres:5432/places?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
      PGTAGS_SERVICE_PASSWORD: ${SERVICE_PASSWORD:-}
    healthcheck:
      disable: true

  pgtags:
    <<: *proxy
    environment: *proxy-environment
    ports: ["127.0.0.1:6543:6543"]

  pgtags-gpu:
    <<: *proxy
    profiles: [gpu]
    environment:
      <<: *proxy-environment
      PGTAGS_DEVICE: cuda
    ports: ["127.0.0.1:6544:6543"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  data:
