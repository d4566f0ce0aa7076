# One container: the service, a worker and SQLite. See docs/deployment.md.
name: soilscape
services:
  soilscape:
    build: {context: .., dockerfile: docker/Dockerfile}
    image: soilscape:local
    pull_policy: build
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["data:/data"]
volumes:
  data:
