"""Says whose containers these are, and gives a sum that an executor worked out."""

import os

from pyspark import SparkContext

with SparkContext(appName="whose") as spark:
    numbers = spark.range(1000, numSlices=1).glom()
    [(user, total)] = numbers.map(lambda all_: (os.environ["USER"], sum(all_))).collect()
    print(f"{user} summed {total}")
