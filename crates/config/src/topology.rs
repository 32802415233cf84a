//! Which rack a host is in, by Hadoop's two means.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::net::{IpAddr, ToSocketAddrs};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SCRIPT_OUTPUT_BYTES: u64 = 4096;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Topology {
    /// Lines of a host's name or address, and its rack.
    pub table: Option<PathBuf>,
    /// A program that is given an address and prints its rack. It is asked about hosts that the
    /// table lacks.
    pub script: Option<PathBuf>,
    /// After a restart every node is looked up, so the table is read again only if it has changed.
    #[serde(skip)]
    last_read: Arc<Mutex<Option<Table>>>,
}

#[derive(Debug)]
struct Table {
    edition: Edition,
    /// By name or address, with the number of the line, since the last that fits counts.
    racks: HashMap<String, (usize, String)>,
}

/// A file's inode, length and time of change.
type Edition = (u64, u64, i64, i64);

impl Topology {
    pub fn is_set(&self) -> bool {
        self.table.is_some() || self.script.is_some()
    }

    /// Blocks on DNS, the disk and the script.
    pub fn rack_of(&self, host: &str) -> Result<Option<String>> {
        if !self.is_set() {
            return Ok(None);
        }
        ensure!(!host.starts_with('-'), "{host:?} is not a host name");
        // Hadoop asks about addresses, so that is what existing scripts expect.
        let address = address_of(host).map_or(host.into(), |it| it.to_string());
        let look_up = |table: &Path| {
            self.look_up(table, [host, &address])
                .with_context(|| format!("cannot read the topology table {}", table.display()))
        };
        let listed = self.table.as_deref().map(look_up).transpose()?;
        match (listed.flatten(), &self.script) {
            (None, Some(script)) => ask(script, &address)
                .with_context(|| {
                    format!("the topology script {} gave no rack for {host}", script.display())
                })
                .map(Some),
            (listed, _) => Ok(listed),
        }
    }

    fn look_up(&self, file: &Path, names: [&str; 2]) -> io::Result<Option<String>> {
        let mut last_read = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        let edition =
            file.metadata().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))?;
        let table = match last_read.take().filter(|table| table.edition == edition) {
            Some(table) => table,
            None => Table { edition, racks: read_racks(&fs::read_to_string(file)?) },
        };
        let Table { racks, .. } = last_read.insert(table);
        Ok(names.iter().filter_map(|name| racks.get(*name)).max().map(|(_, rack)| rack.clone()))
    }
}

/// Blocks on DNS.
pub(crate) fn address_of(host: &str) -> Option<IpAddr> {
    (host, 0).to_socket_addrs().ok()?.map(|it| it.ip()).min_by_key(IpAddr::is_ipv6)
}

fn read_racks(text: &str) -> HashMap<String, (usize, String)> {
    let rows = text.trim_start_matches('\u{feff}').lines().map(str::split_whitespace).enumerate();
    rows.filter_map(|(line, mut row)| Some((row.next()?.into(), (line, row.next()?.into()))))
        .collect()
}

fn ask(script: &Path, address: &str) -> Result<String> {
    let mut command = Command::new(script);
    let mut child = command.arg(address).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let mut output =
        child.stdout.take().context("its output is not piped")?.take(MAX_SCRIPT_OUTPUT_BYTES);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut text = String::new();
        sender.send(output.read_to_string(&mut text).map(|_| text))
    });
    let answer = receiver.recv_timeout(SCRIPT_TIMEOUT);
    child.kill()?;
    child.wait()?;
    let text = answer.with_context(|| format!("it ran for over {SCRIPT_TIMEOUT:?}"))??;
    let rack = text.split_whitespace().next().filter(|rack| rack.starts_with('/'));
    Ok(rack.with_context(|| format!("it printed {text:?}, not a path such as /rack1"))?.into())
}
