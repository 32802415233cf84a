//! What the daemon and the supervisor say to each other: one JSON value a line.
//!
//! The supervisor sends a [`Greeting`], and then [`Report`]s. The daemon sends [`Order`]s. An
//! upgraded daemon meets the old supervisor, so a change to any of these needs a new [`VERSION`],
//! and must leave alone what `succession` sends to an old one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use creel_daemon::Account;
use creel_model::{ContainerId, ContainerStatus, Resource, SignalCommand, Time};
use serde::{Deserialize, Serialize};

use super::limits::Limits;
use super::meter::Reading;
use crate::folders::path_of;

pub(super) const VERSION: u32 = 3;

/// Far more than the greeting of a full node.
pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Greeting {
    pub version: u32,
    pub containers: Vec<ContainerStatus>,
}

impl Greeting {
    pub fn new(containers: Vec<ContainerStatus>) -> Self {
        Self { version: VERSION, containers }
    }

    pub fn parse(line: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(line)?;
        ensure!(
            version <= VERSION,
            "the running supervisor speaks version {version} of its protocol, and this release \
             speaks version {VERSION}; run the release that started it, or send the supervisor \
             SIGTERM, which ends its containers"
        );
        Ok(serde_json::from_str(line)?)
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Report {
    /// All of the container's processes have gone.
    Ended(ContainerStatus),
    /// A container's last reading comes before its end.
    Measured(Vec<(ContainerId, Reading)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Order {
    Launch(Box<Launch>),
    Stop(Stop),
    Signal(ContainerId, SignalCommand),
    Resize(ContainerId, Resource),
    /// Fenced containers may run until this many milliseconds after boot.
    Lease(Time),
    /// The same for one borrowed container, which needs both.
    Loan(ContainerId, Time),
    /// Drop an ended container's status.
    Forget(ContainerId),
    /// End every container, then exit.
    Exit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub id: ContainerId,
    /// A bash script. Its folder is the container's working folder.
    pub script: PathBuf,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
    /// It runs only under a lease.
    pub fenced: bool,
    /// If it is fenced, it needs a [`Order::Loan`] too.
    pub borrowed: bool,
    pub account: Account,
    pub size: Resource,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stop {
    /// What to report in place of the exit code.
    pub verdict: ContainerStatus,
    /// SIGTERM comes before SIGKILL.
    pub grace: bool,
}

pub(super) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// A socket's address holds about a hundred bytes, so this one goes through an open folder.
pub(super) struct SocketAddress(File);

impl SocketAddress {
    pub fn inside(folder: &Path) -> io::Result<Self> {
        File::open(folder).map(Self)
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.0).join("socket")
    }
}

#[cfg(test)]
mod tests {
    use creel_model::ExitStatus;
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::*;

    #[test]
    fn what_version_1_still_says_and_hears_keeps_its_spelling() {
        let id = "container_1_0001_01_000001".parse().unwrap();
        let status = ContainerStatus::complete(id, ExitStatus(3), "why");
        let spelt = r#"{"id":"container_1_0001_01_000001","state":"COMPLETE","exit":3,"diagnostics":"why"}"#;
        let greeting = Greeting::parse(&format!(r#"{{"version":1,"containers":[{spelt}]}}"#));
        assert_eq!(greeting.unwrap().containers, std::slice::from_ref(&status));
        assert_eq!(serde_json::from_str::<Report>(spelt).unwrap(), Report::Ended(status.clone()));

        for (order, spelling) in [
            (
                Order::Stop(Stop { verdict: status, grace: true }),
                format!(r#"{{"stop":{{"verdict":{spelt},"grace":true}}}}"#),
            ),
            (Order::Lease(Time(5)), r#"{"lease":5}"#.into()),
            (Order::Forget(id), format!(r#"{{"forget":"{id}"}}"#)),
            (Order::Exit, r#""exit""#.into()),
        ] {
            assert_eq!(serde_json::to_string(&order).unwrap(), spelling);
        }
    }

    /// A supervisor of the same version is kept through an upgrade, whichever release it is of.
    #[test]
    fn what_the_first_release_said_is_read_whole_and_said_alike() {
        fn check<T: Serialize + DeserializeOwned>(samples: &Value) {
            for sample in samples.as_array().unwrap() {
                let later = sample.to_string().replace(r#"{"id":"#, r#"{"later":[1],"id":"#);
                let read: T = serde_json::from_str(&later).unwrap();
                assert_eq!(serde_json::to_value(read).unwrap(), *sample);
            }
        }
        let said = include_str!("../../../../tests/released/0.1.0/supervisor.json");
        let said: Value = serde_json::from_str(said).unwrap();
        check::<Greeting>(&said["greeting"]);
        check::<Report>(&said["report"]);
        check::<Order>(&said["order"]);
    }

    #[test]
    fn a_newer_supervisor_is_refused_by_its_version() {
        let error = Greeting::parse(r#"{"version":4,"containers":"anything"}"#).unwrap_err();
        assert!(error.to_string().contains("speaks version 4"), "{error}");
    }
}
