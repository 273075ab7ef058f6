#!/bin/sh
# Records data/tight/mapreduce-indexer: a table with a heap so small that some configurations run out of it.
# The argument is a folder for the study and its logs.
set -eu
data=$(dirname "$0")
. "$data/quick_jvm.sh"
quick_jvm mapreduce/indexer "$1"
HADOOP_HEAPSIZE_MAX=200 tunebook record --job mapreduce/indexer --size brief --space "$data/spaces/mapreduce.toml" \
    --points 60 --repeats 1 --output "$1/tight"
mkdir -p "$data/tight/mapreduce-indexer"
cp "$1/tight/about.json" "$1/tight/runs.csv" "$1/tight/runs.jsonl" "$data/tight/mapreduce-indexer"
