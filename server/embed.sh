#!/bin/sh
# Usage: embed.sh ROOT FILE...
# Prints the C table of server/http/assets.h, in which ROOT/name is served as /name.
set -eu
root=$1
shift

echo '#include "server/http/assets.h"'
index=0
for file; do
    echo "static const unsigned char file_${index}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    index=$((index + 1))
done

echo 'const Asset web_assets[] = {'
index=0
for file; do
    echo "{\"${file#"$root"}\", (const char *)file_$index, sizeof file_$index - 1},"
    index=$((index + 1))
done
echo '{0}};'
