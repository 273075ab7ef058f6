#!/bin/sh
# Runs a command in a network that has only loopback, and ends every process of it afterwards.
set -eu
if [ "$(id -u)" = 0 ]; then user= && mkdir -p /run/sshd; else user="--map-current-user --keep-caps"; fi
PATH=$PATH:/usr/sbin:/sbin exec unshare $user --net --uts --pid --fork --kill-child --mount-proc \
    sh -c 'ip link set lo up && hostname localhost && "$@"; exit $?' sh "$@"
