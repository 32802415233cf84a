"""Runs the maps of a shuffle on three executors at once, and reads their output after `release`."""

import os
import sys
import time
from collections.abc import Iterable
from operator import add
from pathlib import Path

from pyspark import SparkContext

EXECUTORS = 3
folder = Path(sys.argv[1])


def pairs(numbers: Iterable[int]) -> Iterable[tuple[int, int]]:
    (folder / "maps" / os.environ["CONTAINER_ID"]).touch()
    while len(list((folder / "maps").iterdir())) < EXECUTORS:
        time.sleep(0.1)
    return ((number % 3, number) for number in numbers)


(folder / "maps").mkdir()
with SparkContext(appName="spanning") as context:
    sums = context.parallelize(range(3000), EXECUTORS).mapPartitions(pairs).reduceByKey(add, 1)
    sums.count()
    (folder / "mapped").touch()
    while not (folder / "release").exists():
        time.sleep(0.1)
    print("sums:", sorted(sums.collect()))
