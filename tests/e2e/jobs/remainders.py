"""Sums the numbers below a million by their remainder modulo 7, through a shuffle."""

from operator import add

from pyspark import SparkContext

with SparkContext(appName="remainders") as spark:
    pairs = spark.range(1_000_000, numSlices=8).map(lambda number: (number % 7, number))
    print("sums:", [total for _, total in sorted(pairs.reduceByKey(add, 3).collect())])
