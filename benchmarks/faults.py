"""Spark jobs built to have one fault each: spark-submit faults.py NAME OUTPUT."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

spark = SparkSession.builder.appName(sys.argv[1]).getOrCreate()
output = sys.argv[2]


def rows(millions: float, tasks: int = 8) -> DataFrame:
    return spark.range(0, int(millions * 1e6), 1, tasks)


def work(table: DataFrame) -> None:
    """Keeps a core busy for each row."""
    table.selectExpr("sum(crc32(sha2(sha2(repeat(string(id), 20), 512), 512)))").write.csv(output, mode="overwrite")


def compute() -> None:
    work(rows(12))


def shuffle_then_compute() -> None:
    work(rows(10).repartition("id"))


def many_groups() -> None:
    keyed = rows(16).selectExpr("concat('customer-', id) as key", "id").repartition("key")
    groups = keyed.groupBy("key").agg({"id": "avg", "*": "count"})
    groups.write.format("noop").mode("overwrite").save()


def huge_record() -> None:
    one = spark.range(0, 1, 1, 1)
    one.selectExpr("crc32(concat(repeat('x', int(550000000 + id)), 'y'))").write.csv(output)


def heavy_key() -> None:
    work(rows(10).selectExpr("id", "if(id % 10 = 0, id, 0) as key").repartition(8, "key"))


def slow_record() -> None:
    rows(0.008).selectExpr("if(id = 7500, java_method('java.lang.Thread', 'sleep', 12000L), '')").write.csv(output)


def aggregate() -> None:
    rows(2).groupBy("id").count().groupBy("count").count().write.csv(output)


def flaky() -> None:
    def attempt(numbers: Iterator[int]) -> Iterator[int]:
        time.sleep(2)
        if TaskContext.get().attemptNumber() < 2:
            raise ConnectionError("the service is busy")
        return numbers

    spark.sparkContext.range(4, numSlices=4).mapPartitions(attempt).count()


def huge_groups() -> None:
    lists = rows(24).selectExpr("id % 2 as key", "id").groupBy("key").agg({"id": "collect_list"})
    lists.selectExpr("size(`collect_list(id)`)").write.csv(output)


def many_files() -> None:
    (folder := Path(f"{output}-input")).mkdir()
    for number in range(4000):
        (folder / f"{number}.json").write_text(f'{{"id": {number}}}\n' * 20)
    work(spark.read.json(str(folder), schema="id long"))


def wait_in_driver() -> None:
    work(rows(1))
    time.sleep(15)
    work(rows(1))


globals()[sys.argv[1]]()
