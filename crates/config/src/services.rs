//! Auxiliary services that run beside a node.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

/// The service that every node has built in, unless another is given this name.
pub const MAPREDUCE_SHUFFLE: &str = "mapreduce_shuffle";

/// Either a Java `class`, or a `command` that speaks Creel's protocol for services.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ServiceSettings {
    pub command: Vec<String>,
    pub class: Option<String>,
    /// Searched before the jars of `HADOOP_HOME`.
    pub class_path: Vec<String>,
    pub java_options: Vec<String>,
    /// Hadoop properties for the class, which override those of its configuration files.
    pub properties: BTreeMap<String, String>,
}

impl ServiceSettings {
    pub(crate) fn validate(&self, name: &str) -> Result<()> {
        ensure!(
            is_name(name),
            "`node.services` has {name:?}; name a service with letters, digits and `_`, and no digit first"
        );
        ensure!(
            self.class.is_some() == self.command.is_empty(),
            "`node.services.{name}` needs either `class` or `command`, and not both"
        );
        let has_java_settings = !(self.class_path.is_empty()
            && self.java_options.is_empty()
            && self.properties.is_empty());
        ensure!(
            self.class.is_some() || !has_java_settings,
            "`node.services.{name}` has a `command`, so remove `class-path`, `java-options` and `properties`, which are for a `class`"
        );
        Ok(())
    }
}

/// As in YARN, since it becomes part of a variable's name.
pub(crate) fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|part| part.is_ascii_alphanumeric() || part == '_')
}
