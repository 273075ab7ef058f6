import json

import pytest

from toolkit.logs.secrets import Scrubber

SECRET = "hunter2/Xy+9"


@pytest.mark.parametrize(
    "text",
    [
        "fs.azure.account.key.shop.dfs.core.windows.net={}",
        "spark.hadoop.fs.s3a.secret.key -> {}",
        "(spark.hadoop.fs.s3a.access.key,{})",
        "-Djavax.net.ssl.trustStorePassword={} -Xmx1g",
        "jdbc:sqlserver://db;user=etl;password={};encrypt=true",
        "spark.executor.extraJavaOptions=-Ddb.password={}",
        '{{"api_key": "{}"}}',
        "export GITHUB_TOKEN='{}'",
        "Authorization: Bearer {}",
        "https://shop.blob.example/c?sv=2024&sig={}&se=1",
        "<name>ssl.server.keystore.password</name><value>{}</value>",
        "tool --password {} --verbose",
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
        "postgresql://etl:{}@db:5432/shop",
    ],
)
def test_named_or_shaped_secrets_go(text):
    assert "hunter2" not in Scrubber().text(text.format(SECRET))


@pytest.mark.parametrize("login", ["postgresql://etl:p@ss!word@db/shop", "etl:p4ss!word@db.example:5432"])
def test_only_the_password_of_a_login_goes(login):
    assert "etl:<secret>@db" in Scrubber().text(login)


@pytest.mark.parametrize(
    "text",
    [
        "mapreduce.job.output.key.class=org.apache.hadoop.io.Text",
        "spark.hadoop.fs.s3a.aws.credentials.provider=com.example.Provider",
        "spark.security.credentials.hive.enabled=false",
        "hadoop.http.authentication.token.validity=36000",
        "Submitting tokens for job: job_1_0001",
        "--tokenizer=bert --max-tokens=512 --key=user_id",
        "hdfs://namenode:8020/data spark://Worker@10.0.0.1:7077 abfss://box@shop.dfs.example/in",
        "Using ShuffleConsumerPlugin: org.apache.Shuffle@53769904",
    ],
)
def test_other_text_stays(text):
    assert Scrubber().text(text) == text


def test_a_command_teaches_its_secrets():
    scrubber = Scrubber()
    words = ["--conf", "spark.my.password=two words", "job.py", "--api-key", SECRET, "--token=abcd1234", "in"]
    shown = ["--conf", "spark.my.password=<secret>", "job.py", "--api-key", "<secret>", "--token=<secret>", "in"]
    assert scrubber.command(words) == shown
    assert scrubber.text(f"got {SECRET}, two words and abcd1234") == "got <secret>, <secret> and <secret>"


def test_a_common_word_as_password_does_not_wreck_names():
    scrubber = Scrubber()
    scrubber.value("db.password", "spark")
    assert scrubber.text("spark-submit spark.sql.x=1 with spark") == "spark-submit spark.sql.x=1 with <secret>"


def test_json_stays_json():
    scrubber = Scrubber()
    scrubber.value("password", 'qu"ote\\9')
    scrubber.value("pin.password", "123456")
    line = json.dumps({"n": 123456, "a": ['x qu"ote\\9'], "fs.azure.account.key.a": "k1", "Env": [["my.token", "t1"]]})
    clean = {"n": 123456, "a": ["x <secret>"], "fs.azure.account.key.a": "<secret>", "Env": [["my.token", "<secret>"]]}
    assert json.loads(scrubber.json_line(line)) == clean


def test_a_key_printed_over_several_lines_goes():
    lines = ["-----BEGIN RSA PRIVATE KEY-----\n", "MIIEvQIBADANBgkq\n", "-----END RSA PRIVATE KEY-----\n", "done\n"]
    scrubber = Scrubber()
    scrubber.learn_lines(lines)
    assert [scrubber.text(line) for line in lines[1::2]] == ["<secret>\n", "done\n"]
