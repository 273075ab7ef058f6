#!/bin/sh
# Records one bundled table, such as `data/record.sh mapreduce/sort /var/tmp`. Run it again to resume.
# The second argument is a folder for the study and its logs, which are too large to keep here.
set -eu
data=$(dirname "$0") name=$(echo "$1" | tr / -)
. "$data/quick_jvm.sh"
quick_jvm "$1" "$2"
case $1 in
spark/*) points=100 ;;
*) points=288 ;;
esac
tunebook record --job "$1" --size brief --space "$data/spaces/${1%/*}.toml" --points "$points" --output "$2/$name"
mkdir -p "$data/$name"
cp "$2/$name/about.json" "$2/$name/runs.csv" "$2/$name/runs.jsonl" "$data/$name"
