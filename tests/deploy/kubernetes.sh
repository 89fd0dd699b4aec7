#!/bin/sh
# Has a real API server, on loopback and with no nodes, validate the manifests strictly and hold
# them to the "restricted" Pod Security Standard. Needs etcd, kube-apiserver and kubectl.
set -eu
for program in etcd kube-apiserver kubectl; do
    command -v "$program" >/dev/null || { echo "$program is not on PATH" >&2; exit 1; }
done
manifests=${1:-deploy/kubernetes}

work=$(mktemp -d)
servers=
trap 'kill -KILL $servers 2>/dev/null; wait; rm -r "$work"' EXIT
trap 'exit 1' INT TERM

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}
store=http://127.0.0.1:$(free_port)
peer=http://127.0.0.1:$(free_port)
port=$(free_port)
token=$(openssl rand -hex 16)
echo "$token,tester,1,system:masters" >"$work/tokens.csv"
openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
: >"$work/kubeconfig"

etcd --data-dir "$work/etcd" --listen-client-urls "$store" --advertise-client-urls "$store" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
    --initial-cluster "default=$peer" >"$work/log" 2>&1 &
servers=$!
kube-apiserver --etcd-servers "$store" --cert-dir "$work" --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --token-auth-file "$work/tokens.csv" --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-issuer shardd-test --service-account-key-file "$work/accounts.key" \
    --service-account-signing-key-file "$work/accounts.key" >>"$work/log" 2>&1 &
servers="$servers $!"

control() {
    kubectl --kubeconfig "$work/kubeconfig" --cache-dir "$work/cache" --token "$token" \
        --server "https://127.0.0.1:$port" --certificate-authority "$work/apiserver.crt" "$@"
}
attempts=0
until control create namespace trial >/dev/null 2>&1; do
    attempts=$((attempts + 1))
    [ "$attempts" -lt 120 ] || { tail "$work/log" >&2; exit 1; }
    sleep 1
done
control label namespace trial pod-security.kubernetes.io/warn=restricted
control apply --namespace trial --validate=strict --warnings-as-errors -k "$manifests"
