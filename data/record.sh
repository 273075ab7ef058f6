#!/bin/sh
# Records one bundled table, such as `data/record.sh mapreduce/sort /var/tmp`. Run it again to resume.
# The second argument is a folder for the study and its logs, which are too large to keep here.
set -eu
data=$(dirname "$0") name=$(echo "$1" | tr / -)
classes="$2/$name.jsa"
mkdir -p "$2"

# No knob moves the JVM's own work, which is half of so short a run. So start from an archive of the engine's classes,
# and leave out the optimising compiler, which would keep a core busy and not pay off.
quick="-XX:SharedArchiveFile=$classes -XX:TieredStopAtLevel=1"
case $1 in
spark/*)
    points=100
    [ -f "$classes" ] || SPARK_SUBMIT_OPTS="-XX:ArchiveClassesAtExit=$classes" python -c "import toolkit
toolkit.bundled('$1', size='tiny').run({'spark.serializer': 'org.apache.spark.serializer.KryoSerializer'})"
    export SPARK_SUBMIT_OPTS="$quick"
    ;;
*)
    points=288
    if [ ! -f "$classes" ]; then
        HADOOP_CLIENT_OPTS="-XX:DumpLoadedClassList=$classes.all" python -c "import toolkit
toolkit.bundled('$1', size='tiny').run({'mapreduce.map.output.compress': True})"
        # The job's own classes were unpacked to a folder that is gone.
        sed -e '/ source: /d' -e 's/ id: .*//' "$classes.all" > "$classes.txt"
        python -c "import subprocess; from toolkit.engines.runtime import hadoop_class_path, java_tool
dump = '-Xshare:dump', '-XX:SharedClassListFile=$classes.txt', '-XX:SharedArchiveFile=$classes', '-Xlog:disable'
subprocess.run([java_tool('java'), *dump, '-cp', hadoop_class_path()], check=True)"
    fi
    export HADOOP_CLIENT_OPTS="$quick"
    ;;
esac
tunebook record --job "$1" --size brief --space "$data/spaces/${1%/*}.toml" --points "$points" --output "$2/$name"
mkdir -p "$data/$name"
cp "$2/$name/about.json" "$2/$name/runs.csv" "$2/$name/runs.jsonl" "$data/$name"
