"""A driver with no work, which stays until the file that it is given exists."""

import sys
import time
from pathlib import Path

from pyspark import SparkContext

with SparkContext():
    while not Path(sys.argv[1]).exists():
        time.sleep(0.1)
