//! Which hosts may be nodes.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use creel_model::NodeId;
use creel_queues::{Hosts, read_hosts};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use crate::topology::address_of;

pub(crate) const NO_TIMEOUT: &str = "never";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Membership {
    /// If it names any host, no other may join.
    pub include_file: Option<PathBuf>,
    pub exclude_file: Option<PathBuf>,
    /// For a graceful decommission that is given none.
    #[serde(deserialize_with = "time_or_never")]
    pub decommission_timeout: Duration,
}

impl Default for Membership {
    fn default() -> Self {
        Self {
            include_file: None,
            exclude_file: None,
            decommission_timeout: Duration::from_hours(1),
        }
    }
}

fn time_or_never<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    match String::deserialize(deserializer)? {
        text if text == NO_TIMEOUT => Ok(Duration::MAX),
        text => humantime_serde::deserialize(text.into_deserializer()),
    }
}

/// The two files, as they were when read.
#[derive(Clone, Debug, Default)]
pub struct HostLists {
    included: Hosts,
    excluded: Hosts,
    name_addresses: bool,
    pub decommission_timeout: Duration,
}

/// Why the lists shut a node out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    NotIncluded,
    /// With the file's own timeout for it, if there is one.
    Excluded(Option<Duration>),
}

impl Membership {
    pub fn read(&self) -> Result<HostLists> {
        let read = |file: &Option<PathBuf>| file.as_deref().map(read_hosts).transpose();
        let included = read(&self.include_file)?.unwrap_or_default();
        let excluded = read(&self.exclude_file)?.unwrap_or_default();
        let is_address = |name: &String| {
            name.parse::<IpAddr>().is_ok() || name.parse::<std::net::SocketAddr>().is_ok()
        };
        let name_addresses = included.keys().chain(excluded.keys()).any(is_address);
        let decommission_timeout = self.decommission_timeout;
        Ok(HostLists { included, excluded, name_addresses, decommission_timeout })
    }

    /// For start-up, where many sites name a file that they have yet to write. Such a file
    /// counts as empty, and draws a warning.
    pub fn read_what_exists(&self) -> Result<(HostLists, Vec<String>)> {
        let (mut existing, mut warnings) = (self.clone(), Vec::new());
        for file in [&mut existing.include_file, &mut existing.exclude_file] {
            warnings.extend(file.take_if(|path| matches!(path.try_exists(), Ok(false))).map(
                |path| {
                    format!(
                        "{}: there is no such list of hosts, so it has no effect",
                        path.display()
                    )
                },
            ));
        }
        Ok((existing.read()?, warnings))
    }
}

impl HostLists {
    /// Whether [`Self::exclusion`] may block on DNS.
    pub fn name_addresses(&self) -> bool {
        self.name_addresses
    }

    /// A list may name a node by its host's name or address, alone or with its port.
    pub fn exclusion(&self, node: &NodeId) -> Option<Exclusion> {
        let address = self.name_addresses.then(|| address_of(&node.host)).flatten();
        let hosts = [Some(node.host.to_ascii_lowercase()), address.map(|it| it.to_string())];
        let names = hosts.into_iter().flatten().map(|host| [format!("{host}:{}", node.port), host]);
        let names: Vec<_> = names.flatten().collect();
        let entry = |list: &Hosts| names.iter().find_map(|name| list.get(name).copied());
        let is_included = self.included.is_empty() || entry(&self.included).is_some();
        let unwanted = (!is_included).then_some(Exclusion::NotIncluded);
        entry(&self.excluded).map(Exclusion::Excluded).or(unwanted)
    }
}
