#!/usr/bin/env bash
# Runs a command with a Docker engine: the one that is reachable, or else a private one that lasts as
# long as the command does. The private one has a network namespace of its own, so it leaves this
# machine's interfaces and firewall alone.
# Usage: with-engine.sh COMMAND...
. "$(dirname "$0")/common.sh"

if engine_answers; then
	exec "$@"
fi
[ -z "${DOCKER_HOST-}" ] || die "no Docker engine answers at DOCKER_HOST ($DOCKER_HOST); start it, or unset the variable"
have dockerd || die "no Docker engine answers and dockerd is not installed; run scripts/install.sh test"

dir=$(mktemp -d /tmp/paddock-engine.XXXXXX)
chmod 711 "$dir" # the socket's group decides who may connect
export DOCKER_HOST=unix://$dir/docker.sock

stop() {
	[ ! -s "$dir/pid" ] || as_root kill "$(cat "$dir/pid")" || true
	wait
	# The engine's mounts were in a namespace that has ended with it.
	as_root rm -rf "$dir"
}
trap stop EXIT

say "starting a private Docker engine, as root, in $dir"
as_root true # any password is asked for now, in the foreground
echo '{}' >"$dir/daemon.json"
as_root unshare --net --mount --propagation slave sh -c 'ip link set lo up && exec "$@"' sh \
	dockerd --host "$DOCKER_HOST" --group "$(id -gn)" --config-file "$dir/daemon.json" \
	--data-root "$dir/data" --exec-root "$dir/exec" --pidfile "$dir/pid" \
	--iptables=false --ip-masq=false --ip-forward=false >"$dir/log" 2>&1 &

deadline=$((SECONDS + 120))
until engine_answers; do
	if [ -z "$(jobs -r)" ] || [ $SECONDS -gt $deadline ]; then
		die "the engine did not start: $(tail -n 5 "$dir/log")"
	fi
	sleep 0.2
done
"$@"
