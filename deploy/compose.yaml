# One machine: the server and its Chromium in one container. See docs/deployment.md.
name: onebrowser
services:
  onebrowser:
    image: onebrowser:0.1.0
    build: { context: .., dockerfile: deploy/Dockerfile }
    ports: ["127.0.0.1:7411:7411"]
    environment:
      ONEBROWSER_CHROME: chromium-headless-shell-unsandboxed
      ONEBROWSER_MAX_SESSIONS: "32"
      # These are passed on where they are set.
      ONEBROWSER_PROVIDER:
      ONEBROWSER_CDP_URL:
      ONEBROWSER_VAULT_KEY:
      ANCHORBROWSER_API_KEY:
      ANTHROPIC_API_KEY:
    volumes: ["state:/state"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g
    healthcheck:
      test: [CMD, onebrowser, status]
    stop_grace_period: 30s
    restart: unless-stopped
volumes:
  state:
