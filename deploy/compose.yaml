# SHORTSTOP_BASE_URL=https://go.example.org docker compose -p shortstop -f deploy/compose.yaml up --detach
services:
  shortstop:
    build: ..
    image: ${SHORTSTOP_IMAGE:-shortstop}
    restart: unless-stopped
    # Requests under way get 27 seconds, and then the last clicks are written.
    stop_grace_period: 40s
    read_only: true
    cap_drop: [ALL]
    environment:
      SHORTSTOP_BASE_URL: ${SHORTSTOP_BASE_URL:?set it to an address such as https://go.example.org}
      SHORTSTOP_HTTPS: "true"
      SHORTSTOP_LISTEN: 0.0.0.0:8443
      SHORTSTOP_HTTP_LISTEN: 0.0.0.0:8080
      SHORTSTOP_ACME_DIRECTORY:
    # IPv4 alone: Docker would relay IPv6 visitors from its own address.
    ports:
      - ${HTTPS_ADDRESS:-0.0.0.0:443}:8443
      - ${HTTP_ADDRESS:-0.0.0.0:80}:8080
    volumes:
      - data:/data
volumes:
  data:
