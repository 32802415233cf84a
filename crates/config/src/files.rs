//! Settings for file systems, and for what ended apps leave on them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_model::{Mebibytes, ResourceUrl};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// A container's logs are one value in an aggregated file, whose length has 31 bits.
const LARGEST_CONTAINER_SIZE: Mebibytes = Mebibytes(2000);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileSystemSettings {
    /// The folder of `core-site.xml` and `hdfs-site.xml`. Unset, it is `$HADOOP_CONF_DIR`.
    pub hadoop_conf: Option<PathBuf>,
    /// A file system that makes no progress for this long is unreachable.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// How long an app waits for unreachable files before an attempt fails.
    #[serde(with = "humantime_serde")]
    pub give_up_after: Duration,
    /// Where no S3 keys are set, ask the cloud's instance-metadata service for some.
    pub s3_instance_credentials: bool,
}

impl Default for FileSystemSettings {
    fn default() -> Self {
        Self {
            hadoop_conf: None,
            timeout: Duration::from_mins(1),
            give_up_after: Duration::from_hours(24),
            s3_instance_credentials: false,
        }
    }
}

impl FileSystemSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(!self.timeout.is_zero(), "`file-systems.timeout` must be longer than zero");
        Ok(())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LogAggregation {
    /// Unset, logs stay on their nodes.
    #[serde(deserialize_with = "writable_url")]
    pub folder: Option<ResourceUrl>,
    /// What follows `bucket-` in the name of each user's folder.
    pub suffix: String,
    /// Unset, they are kept for ever.
    #[serde(with = "humantime_serde")]
    pub retention: Option<Duration>,
    /// Past this, only the ends of a container's logs are kept.
    pub container_size: Mebibytes,
}

impl Default for LogAggregation {
    fn default() -> Self {
        let suffix = "logs-tfile".into();
        Self { folder: None, suffix, retention: None, container_size: Mebibytes(1024) }
    }
}

impl LogAggregation {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            (Mebibytes(1)..=LARGEST_CONTAINER_SIZE).contains(&self.container_size),
            "`log-aggregation.container-size` must be from 1MiB to {LARGEST_CONTAINER_SIZE}"
        );
        ensure!(
            self.retention != Some(Duration::ZERO),
            "`log-aggregation.retention` must be longer than zero; leave it out to keep logs for ever"
        );
        Ok(())
    }
}

fn writable_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<ResourceUrl>, D::Error> {
    let text = String::deserialize(input)?;
    let url: ResourceUrl = text.parse().map_err(D::Error::custom)?;
    match url.scheme.as_str() {
        "hdfs" | "s3a" | "file" => Ok(Some(url)),
        other => Err(D::Error::custom(format!(
            "Creel cannot write to {other}:; give an hdfs:, s3a: or file: URL"
        ))),
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct StagingSettings {
    /// Whether ended apps' staging folders are removed.
    pub remove: bool,
    /// From an app's end until then.
    #[serde(with = "humantime_serde")]
    pub grace: Duration,
}

impl Default for StagingSettings {
    fn default() -> Self {
        Self { remove: true, grace: Duration::from_mins(10) }
    }
}
