#!/bin/sh
# Records one bundled table, such as `data/record.sh mapreduce/sort /var/tmp`. Run it again to resume.
# The second argument is a folder for the study and its logs, which are too large to keep here.
set -eu
data=$(dirname "$0") name=$(echo "$1" | tr / -) points=288
case $1 in spark/*)
    # Loading Spark's classes is a quarter of so short a run, and no knob moves it: start from an archive of them.
    points=100 classes="$2/$name.jsa"
    mkdir -p "$2"
    [ -f "$classes" ] || SPARK_SUBMIT_OPTS="-XX:ArchiveClassesAtExit=$classes" python -c "import toolkit
toolkit.bundled('$1', size='tiny').run({'spark.serializer': 'org.apache.spark.serializer.KryoSerializer'})"
    export SPARK_SUBMIT_OPTS="-XX:SharedArchiveFile=$classes"
esac
tunebook record --job "$1" --size brief --space "$data/spaces/${1%/*}.toml" --points "$points" --output "$2/$name"
mkdir -p "$data/$name"
cp "$2/$name/about.json" "$2/$name/runs.csv" "$2/$name/runs.jsonl" "$data/$name"
