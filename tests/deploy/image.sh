#!/bin/sh
# Builds the Dockerfile with buildah, which needs no engine, and runs the image as its own user:
# the health check must pass, a job must be answered, and SIGTERM must end it with status 0.
# Run as root. $BASE replaces the base image of the build stage.
set -eu
image=localhost/shardd-test
export BUILDAH_ISOLATION="${BUILDAH_ISOLATION:-chroot}"

buildah build --format docker --layers ${BASE:+--build-arg "BASE=$BASE" --pull-never} -t "$image" .
container=$(buildah from --pull-never "$image")
runner=
trap 'kill $runner 2>/dev/null || true; wait; buildah rm "$container" >/dev/null' EXIT
trap 'exit 1' INT TERM

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
inside() {
    buildah run --network host --env SHARDD_HOST=127.0.0.1 --env "SHARDD_PORT=$port" \
        "$container" -- /usr/bin/shardd "$@"
}
inside serve </dev/null &
runner=$!
attempts=0
until inside health </dev/null 2>/dev/null; do
    attempts=$((attempts + 1))
    [ "$attempts" -lt 30 ] || { echo "the health check never passed" >&2; exit 1; }
    sleep 0.5
done

curl -sS --noproxy '*' -H 'Content-Type: application/json' --data-binary @examples/mlp.json \
    "http://127.0.0.1:$port/v1/partition" | grep -q all_reduce

# The daemon is the last of the runner's line of descendants.
daemon=$runner
while child=$(pgrep -n -P "$daemon"); do daemon=$child; done
[ "$(stat -c %u "/proc/$daemon")" = 65532 ]
[ -z "$(find "$(buildah mount "$container")" -xdev ! -type l \( -user 65532 -o -perm -o+w \))" ]
kill -TERM "$daemon"
wait "$runner"
buildah images "$image"
