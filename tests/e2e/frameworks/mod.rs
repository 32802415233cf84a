//! Unmodified MapReduce, Spark and Flink, and a master written on Hadoop's client library.

mod mapreduce;
mod resize;
mod spark_shuffle;
mod streaming;

use std::fs;

pub use self::mapreduce::example;
use crate::harness::Federation;

/// The whole lines that a job has so far written to a file in the sandbox.
fn lines_of(federation: &Federation, file: &str) -> Vec<String> {
    let text = fs::read_to_string(federation.sandbox.path(file)).unwrap_or_default();
    text.split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'))
        .map(String::from)
        .collect()
}
