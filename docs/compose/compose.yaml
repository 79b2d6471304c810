# Set the camera in config/edgekde.toml, make secrets/mqtt-password as docs/install.md shows, then: docker compose up -d
name: edgekde

services:
  edgekde:
    build:
      context: ../..
      dockerfile: Dockerfile.arm64
    # The node's name starts from the host name of the first run.
    hostname: edgekde
    environment:
      EDGEKDE_CONFIG: /etc/edgekde/edgekde.toml
    volumes:
      - ./config:/etc/edgekde:ro
      - state:/var/lib/edgekde
      # For clips on another disk, with folder = "/history" under [history]. User 10001 must own it.
      # - /mnt/usb/edgekde:/history
    secrets: [mqtt-password]
    # For a USB camera, with source = 0:
    # devices: ["/dev/video0:/dev/video0"]
    depends_on: [mosquitto]
    # A bad config ends with a failure too; Docker then waits longer each time, up to a minute.
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: &small-logs
      driver: local
      options: { max-size: 1m }

  mosquitto:
    image: docker.io/library/eclipse-mosquitto:2
    # The broker's password file is made afresh from the secret, in memory.
    command:
      - sh
      - -ec
      - |
        umask 077
        password=$$(head -n 1 /run/secrets/mqtt-password | tr -d '\r')
        printf '%s\n' "$$password" "$$password" | mosquitto_passwd -c /tmp/passwords edgekde >/dev/null
        chown mosquitto:mosquitto /tmp/passwords
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    ports: ["1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - broker:/mosquitto/data
    tmpfs: [/tmp]
    secrets: [mqtt-password]
    restart: unless-stopped
    logging: *small-logs

secrets:
  mqtt-password:
    file: ./secrets/mqtt-password

volumes:
  state:
  broker:
