#!/bin/sh
# Usage: install.sh TARBALL
# Builds and installs the tarball, and a clone of this repository, outside the checkout. With the
# sources gone, the installed daemon must do a job, and a program must link to the library.
set -eu
tarball=$1
prefix=/opt/shardd
unset MAKEFLAGS MAKELEVEL

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

check_source() {
    make -s -C "$work/source" install PREFIX=$prefix DESTDIR="$work/staged here" >/dev/null
    cp -R "$work/staged here" "$work/root"
    make -s -C "$work/source" uninstall PREFIX=$prefix DESTDIR="$work/staged here"
    [ -z "$(find "$work/staged here" -type f)" ]
    rm -rf "$work/source"

    examples/demo.sh "$work/root$prefix/bin/shardd" examples/mlp.json | grep -q 'all_reduce(model)'
    flags=$(PKG_CONFIG_SYSROOT_DIR="$work/root" PKG_CONFIG_LIBDIR="$work/root$prefix/lib/pkgconfig" \
        pkg-config --cflags --libs shardd)
    # shellcheck disable=SC2086
    ${CC:-cc} -std=c11 -Wall -Wextra -Werror tests/deploy/library_user.c $flags -o "$work/root/user"
    # Each of four devices sends its two floats to the three others.
    [ "$("$work/root/user")" = "24 bytes" ]
    rm -r "$work/root"
    echo "$1: installed and ran"
}

mkdir "$work/source"
tar -xzf "$tarball" -C "$work/source" --strip-components 1
check_source tarball
git clone --quiet . "$work/source"
check_source clone
