"""Runs the maps of a shuffle, waits for the file `release`, and only then reads their output."""

import os
import sys
import time
from collections.abc import Iterable
from operator import add
from pathlib import Path

from pyspark import SparkContext

folder = Path(sys.argv[1])


def pairs(numbers: Iterable[int]) -> Iterable[tuple[int, int]]:
    with (folder / "maps").open("a") as maps:
        print(os.environ["CONTAINER_ID"], os.environ["NM_PORT"], file=maps)
    return ((number % 3, number) for number in numbers)


context = SparkContext()
sums = context.parallelize(range(1000), 2).mapPartitions(pairs).reduceByKey(add, 1)
sums.count()
(folder / "mapped").touch()
while not (folder / "release").exists():
    time.sleep(0.1)
print("sums:", sorted(sums.collect()))
context.stop()
