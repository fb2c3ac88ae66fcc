#!/bin/sh
# Installs the programs that some tests drive, where it can. Without one its tests skip, except in CI.

found() {
    for program; do command -v "$program" >/dev/null && return; done
    return 1
}

missing=
found chromium chromium-browser google-chrome google-chrome-stable || missing="$missing chromium"
found initdb /usr/lib/postgresql/*/bin/initdb || missing="$missing postgresql"
found nginx /usr/sbin/nginx || missing="$missing nginx"
[ -z "$missing" ] && exit

if [ "$(id -u)" = 0 ] && found apt-get; then
    echo "Installing$missing"
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    apt-get install -qq --yes --no-install-recommends $missing >/dev/null && exit
fi
echo "Not installed:$missing. The tests that need them cannot run." >&2
