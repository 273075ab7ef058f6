"""The bundled Spark jobs: spark-submit jobs.py NAME INPUT OUTPUT [NUMBER ...]. Each writes CSV or text."""

import sys
from collections.abc import Callable, Iterable

from pyspark.ml.classification import LinearSVC
from pyspark.ml.feature import PCA, VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql


def numbers(spark: SparkSession, path: str, columns: Iterable[str], kind: str = "double") -> DataFrame:
    return spark.read.csv(path, schema=", ".join(f"{name} {kind}" for name in columns))


def examples(spark: SparkSession, path: str, width: int) -> DataFrame:
    names = [f"x{i}" for i in range(width)]
    table = numbers(spark, path, ["label", *names])
    return VectorAssembler(inputCols=names, outputCol="features").transform(table).select("label", "features")


def rows(spark: SparkSession, table: Iterable[Iterable[float]]) -> DataFrame:
    """A few rows as a literal query, which starts no Python worker."""
    values = ", ".join(f"({', '.join(f'{float(x)!r}d' for x in row)})" for row in table)
    return spark.sql(f"select * from values {values}").coalesce(1)


def linear_regression(spark: SparkSession, path: str, width: int) -> DataFrame:
    model = LinearRegression(solver="l-bfgs", maxIter=50, tol=1e-12).fit(examples(spark, path, width))
    return rows(spark, [model.coefficients.toArray()])


def svm(spark: SparkSession, path: str, width: int) -> DataFrame:
    weights = LinearSVC(maxIter=30, regParam=0.01).fit(examples(spark, path, width)).coefficients
    return rows(spark, [weights.toArray() / weights.norm(2)])


def pca(spark: SparkSession, path: str, width: int) -> DataFrame:
    model = PCA(k=3, inputCol="features", outputCol="scores").fit(examples(spark, path, width).cache())
    return rows(spark, [model.explainedVariance.toArray()])


def kmeans(spark: SparkSession, path: str, width: int, k: int, rounds: int) -> DataFrame:
    """Lloyd's algorithm from the first k points. MLlib's own start depends on the partitioning, which we tune."""
    names = [f"x{i}" for i in range(width)]
    centres = numbers(spark, f"{path}/part-00000", names).head(k)
    points = numbers(spark, path, names).cache()
    for _ in range(rounds):
        squares = (" + ".join(f"pow({n} - {x!r}d, 2)" for n, x in zip(names, c, strict=True)) for c in centres)
        distances = points.withColumn("distances", sql.expr(f"array({', '.join(squares)})"))
        nearest = sql.expr("array_position(distances, array_min(distances))").alias("centre")
        centres = distances.groupBy(nearest).avg(*names).drop("centre").collect()
    return rows(spark, centres)


def pagerank(spark: SparkSession, path: str, rounds: int) -> DataFrame:
    edges = numbers(spark, path, ["page", "target"], "long")
    links = edges.join(edges.groupBy("page").count(), "page").cache()
    ranks = links.select("page").distinct().withColumn("rank", sql.lit(1.0))
    for _ in range(rounds):
        votes = links.join(ranks, "page").selectExpr("target as page", "rank / count as vote")
        ranks = votes.groupBy("page").agg(sql.expr("0.15d + 0.85d * sum(vote) as rank"))
    return ranks


def sort(spark: SparkSession, path: str) -> DataFrame:
    return spark.read.text(path).orderBy("value")


def wordcount(spark: SparkSession, path: str) -> DataFrame:
    words = spark.read.text(path).select(sql.explode(sql.split("value", " ")).alias("word"))
    return words.where("word != ''").groupBy("word").count()


def join(spark: SparkSession, path: str) -> DataFrame:
    numbers(spark, f"{path}/part-*", ["customer", "amount"], "long").createOrReplaceTempView("orders")
    numbers(spark, f"{path}/customers", ["customer", "region"], "long").createOrReplaceTempView("customers")
    return spark.sql("select region, sum(amount) from orders join customers using (customer) group by region")


def run(spark: SparkSession, name: str, source: str, output: str, *sizes: str) -> None:
    jobs: list[Callable[..., DataFrame]] = [linear_regression, svm, pca, kmeans, pagerank, sort, wordcount, join]
    job = {job.__name__: job for job in jobs}[name]
    job(spark, source, *map(int, sizes)).write.csv(output)


if __name__ == "__main__":
    run(SparkSession.builder.appName(sys.argv[1]).getOrCreate(), *sys.argv[1:])
