# `quick_jvm JOB FOLDER` makes the JVMs of that job's engine start quickly, with an archive that it keeps in FOLDER.
# No knob moves the JVM's own work, which is half of so short a run. So start from an archive of the engine's classes,
# and leave out the optimising compiler, which would keep a core busy and not pay off.
quick_jvm() {
    classes="$2/$(echo "$1" | tr / -).jsa"
    quick="-XX:SharedArchiveFile=$classes -XX:TieredStopAtLevel=1"
    mkdir -p "$2"
    case $1 in
    spark/*)
        [ -f "$classes" ] || SPARK_SUBMIT_OPTS="-XX:ArchiveClassesAtExit=$classes" python -c "import toolkit
toolkit.bundled('$1', size='tiny').run({'spark.serializer': 'org.apache.spark.serializer.KryoSerializer'})"
        export SPARK_SUBMIT_OPTS="$quick"
        ;;
    *)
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
}
