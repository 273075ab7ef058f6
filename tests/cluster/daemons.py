"""Starts HDFS, YARN, the history servers, Spark's master and workers, and sshd: the real daemons, a JVM each.

Some of Hadoop's servers can only listen on every interface, so this runs in a network that has nothing but loopback.
"""

import getpass
import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

from toolkit.engines import runtime
from toolkit.engines.cluster.manager import answering
from toolkit.engines.cluster.web import download
from toolkit.errors import TunebookError
from toolkit.logs.configs import format_xml

JARS = f"{sys.prefix}/hadoop-jars/*"
HDFS, MASTER, JOB_HISTORY, SPARK_HISTORY = (
    "hdfs://localhost:8020",
    "spark://localhost:7077",
    "localhost:19888",
    "localhost:18080",
)
QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED"
OPENS = "--add-opens=java.base/java.lang=ALL-UNNAMED"
SERVER = "org.apache.hadoop.yarn.server"
SPARK_HOME = runtime.pyspark_home("spark-submit")
JAVA_HOME = Path(runtime.java_tool("java")).resolve().parents[1]

# Hadoop's launch scripts are in no jar. These start the same classes.
COMMANDS = {
    "hadoop": {"jar": "util.RunJar", "fs": "fs.FsShell"},
    "yarn": {"application": "yarn.client.cli.ApplicationCLI application", "node": "yarn.client.cli.NodeCLI"},
}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := condition():
                return found
        except TunebookError:
            pass
        time.sleep(0.2)
    raise TimeoutError(f"Still waiting after {seconds} s.")


def applications(tag="", states=""):
    """YARN's, by its web service, which tunebook itself does not use."""
    found = json.loads(download(f"http://localhost:8088/ws/v1/cluster/apps?applicationTags={tag}&states={states}"))
    found = (found["apps"] or {}).get("app", [])
    return found if isinstance(found, list) else [found]


def master():
    return json.loads(download("http://localhost:8080/json/"))


def hadoop_fs(*arguments):
    return subprocess.run(["hadoop", "fs", *arguments], capture_output=True, text=True, check=True).stdout


def site_files(root):
    return {
        "core": {"fs.defaultFS": HDFS, "hadoop.tmp.dir": f"{root}/tmp", "ipc.client.connect.max.retries": "1"},
        "hdfs": {
            "dfs.replication": "1",
            "dfs.namenode.fs-limits.min-block-size": "0",
            "dfs.namenode.safemode.extension": "0",
        },
        "yarn": {
            "yarn.resourcemanager.hostname": "localhost",
            "yarn.resourcemanager.connect.max-wait.ms": "2000",
            "yarn.resourcemanager.connect.retry-interval.ms": "500",
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "100",
            "yarn.resourcemanager.recovery.enabled": "true",
            "yarn.resourcemanager.store.class": f"{SERVER}.resourcemanager.recovery.FileSystemRMStateStore",
            "yarn.resourcemanager.fs.state-store.uri": f"file://{root}/rm-state",
            "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
            "yarn.scheduler.minimum-allocation-mb": "256",
            "yarn.scheduler.maximum-allocation-mb": "2048",
            "yarn.scheduler.maximum-allocation-vcores": "2",
            "yarn.nodemanager.resource.memory-mb": "3072",
            "yarn.nodemanager.resource.cpu-vcores": "2",
            "yarn.nodemanager.resourcemanager.connect.max-wait.ms": "600000",
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.address": "localhost:81${node}1",
            "yarn.nodemanager.localizer.address": "localhost:81${node}2",
            "yarn.nodemanager.webapp.address": "localhost:81${node}3",
            "yarn.nodemanager.local-dirs": f"{root}/node${{node}}/local",
            "yarn.nodemanager.log-dirs": f"{root}/node${{node}}/logs",
            "yarn.application.classpath": f"{root}/conf",
        },
        "mapred": {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": JARS,
            "mapreduce.shuffle.port": "1356${node}",
            "mapreduce.jobhistory.address": "localhost:10020",
            "mapreduce.jobhistory.webapp.address": JOB_HISTORY,
            "mapreduce.client.progressmonitor.pollinterval": "100",
            "mapreduce.map.maxattempts": "1",
            "mapreduce.admin.map.child.java.opts": QUICK,
            "mapreduce.admin.reduce.child.java.opts": QUICK,
            "yarn.app.mapreduce.am.admin-command-opts": f"{QUICK} {OPENS}",
            "yarn.app.mapreduce.am.command-opts": "-Xmx700m",
            "yarn.app.mapreduce.am.resource.mb": "1024",
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": "100",
        },
    }


class Cluster:
    user = getpass.getuser()

    def __init__(self, root):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise RuntimeError("Run these tests with `make test-cluster`, which gives them a network of their own.")
        self.root, self.conf, self.running = root, root / "conf", {}
        self.conf.mkdir()
        (root / "bin").mkdir()
        for name, settings in site_files(root).items():
            (self.conf / f"{name}-site.xml").write_text(format_xml(settings))
        queue = {"root.queues": "default", "root.default.capacity": "100", "maximum-am-resource-percent": "0.34"}
        (self.conf / "capacity-scheduler.xml").write_text(
            format_xml({f"yarn.scheduler.capacity.{name}": value for name, value in queue.items()})
        )
        (self.conf / "log4j.properties").write_text(
            "log4j.rootLogger=INFO,console\nlog4j.appender.console=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.console.target=System.err\nlog4j.appender.console.layout=org.apache.log4j.PatternLayout\n"
            "log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n\n"
        )
        spark = {
            "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
            "spark.yarn.report.interval": "200ms",
            "spark.yarn.maxAppAttempts": "1",
            "spark.ui.enabled": "false",
            **{f"spark.{part}.defaultJavaOptions": QUICK for part in ("driver", "executor", "yarn.am")},
        }
        (self.conf / "spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in spark.items()))
        self.java = [f"{JAVA_HOME}/bin/java", *QUICK.split(), OPENS, "-cp", f"{self.conf}:{JARS}"]
        for program, tools in COMMANDS.items():
            cases = "".join(f'{tool}) main="{main}";;\n' for tool, main in tools.items())
            (script := root / "bin" / program).write_text(
                f"#!/bin/sh\ncase $1 in\n{cases}classpath) echo '{self.conf}:{JARS}'; exit;;\nesac\nshift\n"
                f'exec {shlex.join(self.java)} $HADOOP_CLIENT_OPTS org.apache.hadoop.$main "$@"\n'
            )
            script.chmod(0o755)
        os.environ.update(
            PATH=f"{root}/bin:{os.environ['PATH']}",
            JAVA_HOME=str(JAVA_HOME),
            HADOOP_CONF_DIR=str(self.conf),
            SPARK_CONF_DIR=str(self.conf),
            SPARK_LOCAL_IP="localhost",
            SPARK_DAEMON_JAVA_OPTS=QUICK,
        )

    def _commands(self):
        def spark(main, *arguments):
            return [f"{SPARK_HOME}/bin/spark-class", f"org.apache.spark.deploy.{main}", *arguments]

        commands = {
            "namenode": ([*self.java, "org.apache.hadoop.hdfs.server.namenode.NameNode"], 8020),
            "datanode": ([*self.java, "org.apache.hadoop.hdfs.server.datanode.DataNode"], 9867),
            "resourcemanager": ([*self.java, f"{SERVER}.resourcemanager.ResourceManager"], 8032),
            "job-history": ([*self.java, "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"], 19888),
            "master": (spark("master.Master", "--host", "localhost"), 8080),
            "spark-history": (spark("history.HistoryServer"), 18080),
        }
        for n in (1, 2):
            commands[f"node{n}"] = [*self.java, f"-Dnode={n}", f"{SERVER}.nodemanager.NodeManager"], int(f"81{n}1")
            sizes = ["--cores", "1", "--memory", "1500m", "--port", f"710{n}", "--webui-port", f"818{n}"]
            commands[f"worker{n}"] = spark("worker.Worker", *sizes, "-d", f"{self.root}/worker{n}", MASTER), 7100 + n
        return commands

    def start(self, *names):
        """Those that are not running."""
        commands = self._commands()
        environment = os.environ | {
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_HISTORY_OPTS": f"-Dspark.history.fs.logDirectory={HDFS}/spark-logs",
        }
        for name in names:
            if name not in self.running:
                with (self.root / f"{name}.log").open("a") as log:
                    self.running[name] = subprocess.Popen(commands[name][0], env=environment, stdout=log, stderr=log)
        for name in names:
            wait_for(
                lambda name=name: self.running[name].poll() is not None or answering([("localhost", commands[name][1])])
            )
            assert self.running[name].poll() is None, (self.root / f"{name}.log").read_text()[-1000:]

    def kill(self, *names):
        for name in names:
            (daemon := self.running.pop(name)).kill()
            daemon.wait()

    def hdfs(self):
        if "namenode" not in self.running:
            subprocess.run([*self._commands()["namenode"][0], "-format"], check=True, capture_output=True)
            self.start("namenode", "datanode")
            state = "http://localhost:9870/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
            wait_for(lambda: b'"NumLiveDataNodes" : 1' in download(state))

    def yarn(self):
        self.hdfs()
        self.start("resourcemanager", "job-history", "node1", "node2")
        wait_for(lambda: download("http://localhost:8088/ws/v1/cluster/nodes?states=RUNNING").count(b"RUNNING") == 2)

    def standalone(self):
        self.start("master")
        self.start("worker1", "worker2")
        wait_for(lambda: master()["aliveworkers"] == 2)

    def sshd(self):
        """The command that reaches it, as the hosts node1 and node2."""
        folder = self.root / "ssh"
        if not folder.exists():
            folder.mkdir()
            for key in ("host", "user"):
                subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
            (folder / "known_hosts").write_text(f"[127.0.0.1]:2222 {(folder / 'host.pub').read_text()}")
            (folder / "config").write_text(
                f"Host node*\nHostName 127.0.0.1\nPort 2222\nUser {self.user}\nIdentityFile {folder}/user\n"
                f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\n"
            )
            (folder / "sshd_config").write_text(
                f"ListenAddress 127.0.0.1:2222\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
                "StrictModes no\nPasswordAuthentication no\nPidFile none\n"
            )
        if "sshd" not in self.running:
            words = ["/usr/sbin/sshd", "-D", "-E", folder / "log", "-f", folder / "sshd_config"]
            self.running["sshd"] = subprocess.Popen(words)
            wait_for(lambda: answering([("127.0.0.1", 2222)]), 10)
        return f"ssh -F {folder}/config"
