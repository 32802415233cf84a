"""Counts the lines of a file, on an executor."""

import sys

from pyspark import SparkContext

with SparkContext(appName="lines") as spark:
    print("lines:", spark.textFile(sys.argv[1], minPartitions=1).count())
