#!/bin/sh
# Usage: demo.sh SHARDD REQUEST.json
# Starts the daemon on a free port, posts the request, prints the reply readably, and stops it.
set -eu
shardd=$1
request=$2

work=$(mktemp -d)
: >"$work/log"
"$shardd" --port 0 --log-level info 2>"$work/log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null || true; wait; rm -r "$work"' EXIT
trap 'exit 1' INT TERM

port=
while [ -z "$port" ]; do
    kill -0 "$daemon" 2>/dev/null || { cat "$work/log" >&2; exit 1; }
    sleep 0.05
    port=$(sed -n 's/.*"listening".*"port":\([0-9]*\).*/\1/p' "$work/log")
done

url=http://127.0.0.1:$port/v1/partition
printf '$ curl --json @%s %s | shardd report -\n\n' "$request" "$url"
curl -sS --noproxy '*' -H 'Content-Type: application/json' --data-binary "@$request" "$url" |
    "$shardd" report -
