#!/bin/sh
# Installs the Debian packages that are missing: those to build, those for the arguments `test` and `lint`, and
# any others that are named.
set -eu

wanted="gcc libc6-dev make pkg-config curl libmicrohttpd-dev libgnutls28-dev libjansson-dev zlib1g-dev libxxhash-dev"
for purpose in "$@"; do
    case $purpose in
    test) wanted="$wanted check python3 python3-jsonschema openssl" ;;
    lint) wanted="$wanted check clang-format clang-tidy" ;;
    *) wanted="$wanted $purpose" ;;
    esac
done

missing=
for package in $wanted; do
    dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
