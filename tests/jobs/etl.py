"""A user's job that sets some things in code, and is careless with its secrets."""

import sys

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.config("spark.memory.fraction", "0.55")
    .config("spark.hadoop.fs.azure.account.key.shop.blob.core.windows.net", "AzureKeyInCode/9x==")
    .config("spark.shop.url", "postgresql://etl:UrlPassInCode7@db.example/shop")
    .getOrCreate()
)
print("connecting with AzureKeyInCode/9x== and", *sys.argv[2:])
spark.conf.set("spark.sql.shuffle.partitions", "3")
spark.range(1000).selectExpr("id % 10 as key").groupBy("key").count().write.csv(sys.argv[1])
