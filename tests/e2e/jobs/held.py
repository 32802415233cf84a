"""One task that notes its container in FOLDER/arrivals, then waits for FOLDER/release."""

import os
import sys
import time
from pathlib import Path

from pyspark import SparkContext


def hold(folder: Path) -> str:
    container = os.environ["CONTAINER_ID"]
    with (folder / "arrivals").open("a") as arrivals:
        arrivals.write(f"{container}\n")
    while not (folder / "release").exists():
        time.sleep(0.1)
    return container


with SparkContext(appName="held") as spark:
    print("released in", spark.parallelize([Path(sys.argv[1])], 1).map(hold).collect()[0])
