# One Paddock on SQLite. PADDOCK_DIR is where "paddock setup" wrote its files, and PADDOCK_USER is
# their owner, as uid:gid. The paddock.yml there needs "listen: 0.0.0.0:3000".
name: paddock
services:
  paddock:
    build:
      context: ../..
      dockerfile: manifests/docker/Dockerfile
      args:
        PADDOCK_USER: ${PADDOCK_USER:?set it to the uid:gid that owns PADDOCK_DIR}
    image: paddock
    restart: unless-stopped
    user: ${PADDOCK_USER:?set it to the uid:gid that owns PADDOCK_DIR}
    volumes:
      - ${PADDOCK_DIR:?set it to the directory that holds paddock.yml}:/var/lib/paddock
    # For a proxy on this host that adds TLS.
    ports:
      - 127.0.0.1:3000:3000
    read_only: true
    tmpfs:
      - /tmp:exec,mode=1777
    cap_drop: [ALL]
    # bubblewrap needs the last three, to make namespaces and to mount /proc in them.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    # A container is given no control group to divide, so these bound all sessions together.
    mem_limit: 16g
    pids_limit: 16384
    stop_grace_period: 90s
    healthcheck:
      test: [CMD, curl, --fail, --silent, http://127.0.0.1:3000/readyz]
      interval: 30s
