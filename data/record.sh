#!/bin/sh
# Records one bundled table, such as `data/record.sh mapreduce/sort /var/tmp`. Run it again to resume.
# The second argument is a folder for the study and its logs, which are too large to keep here.
# A third names another testbed: `taskset -c 1 data/record.sh mapreduce/sort /var/tmp 1-core`.
set -eu
data=$(dirname "$0") table=${3:+testbeds/$3/}$(echo "$1" | tr / -)
. "$data/quick_jvm.sh"
quick_jvm "$1" "$2"
case $1 in
spark/*) points="--points 100" ;;
*) points= ;;
esac
tunebook record --job "$1" --size brief --space "$data/spaces/${1%/*}${3:+-$3}.toml" $points --output "$2/$table"
mkdir -p "$data/$table"
cp "$2/$table/about.json" "$2/$table/runs.csv" "$2/$table/runs.jsonl" "$data/$table"
