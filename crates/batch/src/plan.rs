//! What the client tells the master, through the master's environment.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use creel_model::{LaunchContext, Resource};
use serde::{Deserialize, Serialize};

/// Holds the format's version, since a node's Creel may be older or newer than the client's.
const VARIABLE: &str = "CREEL_PLAN_1";
/// Linux limits one variable to 128 KiB.
const MAX_BYTES: usize = 120 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// Where the master registers.
    pub router: String,
    pub spare_routers: Vec<String>,
    pub tasks: u32,
    pub size: Resource,
    pub launch: LaunchContext,
}

impl Plan {
    pub fn to_variable(&self) -> Result<(String, String)> {
        let value = BASE64.encode(serde_json::to_vec(self)?);
        ensure!(
            value.len() <= MAX_BYTES,
            "the command and the list of files take {} bytes, and the limit is {MAX_BYTES}; put \
             the command in a script, or the files in a folder, and pass that with --file",
            value.len()
        );
        Ok((VARIABLE.into(), value))
    }

    pub fn from_environment() -> Result<Self> {
        let value = std::env::var(VARIABLE).with_context(|| {
            format!(
                "{VARIABLE} is not set; submit with a `creel run` of the same version as the nodes"
            )
        })?;
        Ok(serde_json::from_slice(&BASE64.decode(value)?)?)
    }
}
