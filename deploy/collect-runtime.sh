#!/bin/sh
# Usage: collect-runtime.sh PROGRAM ROOT
# Fills ROOT with the program and the shared libraries that it loads. Their Debian packages'
# licences and records go along, the latter where image scanners look for them.
set -eu
program=$1
root=$2

install -D -s "$program" "$root/usr/bin/shardd"
mkdir -p "$root/var/lib/dpkg/status.d"
for library in $(ldd "$program" | grep -o '/[^ ]*'); do
    install -D "$library" "$root$library"
    package=$(dpkg-query -S "*/$(basename "$(realpath "$library")")" | head -n 1 | cut -d: -f1)
    dpkg-query -s "$package" >"$root/var/lib/dpkg/status.d/$package"
    install -D -m 644 "/usr/share/doc/$package/copyright" "$root/usr/share/doc/$package/copyright"
done
