# The service with PostgreSQL and a Dask cluster under mutual TLS. See docs/deployment.md.
name: soilscape-cluster

x-soilscape: &soilscape
  build: {context: .., dockerfile: docker/Dockerfile}
  pull_policy: build
  init: true
  restart: unless-stopped
  volumes: ["data:/data", "certificates:/certificates:ro"]
  depends_on:
    certificates: {condition: service_completed_successfully}

x-dask: &dask
  <<: *soilscape
  healthcheck: {disable: true}
  environment:
    DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"

services:
  soilscape:
    <<: *soilscape
    # The others take names of their own: builds that export one name side by side fail.
    image: soilscape:local
    command: soilscape serve
    ports: ["127.0.0.1:5000:5000"]
    environment:
      SOILSCAPE_CONFIG: /etc/soilscape/cluster.config.yml
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    depends_on:
      certificates: {condition: service_completed_successfully}
      database: {condition: service_healthy}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: soilscape
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username soilscape
      interval: 5s

  scheduler:
    <<: *dask
    command: >-
      dask scheduler --protocol tls --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /certificates/ca.pem --tls-cert /certificates/member.pem --tls-key /certificates/member.key

  dask-worker:
    <<: *dask
    deploy: {replicas: 2}
    command: >-
      dask worker tls://scheduler:8786 --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /certificates/ca.pem --tls-cert /certificates/member.pem --tls-key /certificates/member.key

  certificates:
    <<: *dask
    restart: "no"
    user: root
    depends_on: {}
    command: sh /certificates.sh /certificates 10001
    volumes: ["certificates:/certificates", "./certificates.sh:/certificates.sh:ro"]

volumes:
  data:
  database:
  certificates:
