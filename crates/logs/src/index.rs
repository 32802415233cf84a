//! Where each log lies in an aggregated file, so that one can be read without a scan of them all.

use std::io::{self, ErrorKind};

use creel_model::ContainerId;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    /// The `host:port` at which the node served these logs.
    pub node_http: String,
    pub containers: Vec<StoredContainer>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredContainer {
    pub id: ContainerId,
    pub logs: Vec<StoredLog>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredLog {
    pub name: String,
    pub bytes: u64,
    pub(crate) offset: u64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    index: T,
}

impl Index {
    pub(crate) fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(&Versioned { version: VERSION, index: self }).expect("an index is JSON")
    }

    pub(crate) fn decode(bytes: &[u8]) -> io::Result<Self> {
        let Versioned::<IgnoredAny> { version, .. } =
            serde_json::from_slice(bytes).map_err(|_| foreign())?;
        if version > VERSION {
            let why = format!(
                "it has format {version}, and this Creel reads up to {VERSION}; run a newer Creel"
            );
            return Err(io::Error::new(ErrorKind::InvalidData, why));
        }
        Ok(serde_json::from_slice::<Versioned<Self>>(bytes)?.index)
    }
}

pub(crate) fn foreign() -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        "Creel did not write it, or it is damaged; try `yarn logs`",
    )
}
