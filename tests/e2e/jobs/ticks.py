"""Streams rising numbers through the executors into the file `spark`, until `release` exists."""

import sys
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

folder = Path(sys.argv[1])


def append(batch: DataFrame, _: int) -> None:
    numbers = sorted(row.value for row in batch.collect())
    with (folder / "spark").open("a") as ticks:
        ticks.writelines(f"{number}\n" for number in numbers)


spark = SparkSession.builder.getOrCreate()
stream = spark.readStream.load(format="rate", rowsPerSecond=2, numPartitions=1)
query = stream.writeStream.foreachBatch(append).trigger(processingTime="1 second").start()
while not (folder / "release").exists():
    query.awaitTermination(1)
query.stop()
spark.stop()
