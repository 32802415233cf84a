//! The ways out of the sandbox, a module each. A component that imports one which its
//! configuration does not grant is refused before it is compiled.

mod files;
mod http;
mod ldap;
mod log;
mod metrics;
mod system_groups;
mod waiting;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(crate) use metrics::PluginMetrics;

use crate::component::creel_interface;
use crate::{Capabilities, Component, Kind, LoadError};

/// One plugin's capabilities, ready for use. All its instances share them, and their limits.
pub(crate) struct Granted {
    log: log::Log,
    metrics: metrics::Metrics,
    files: BTreeMap<String, PathBuf>,
    http: BTreeMap<String, http::Service>,
    ldap: Option<ldap::Directory>,
    waiters: waiting::Waiters,
}

impl Granted {
    pub(crate) fn new(
        plugin: &str,
        component: &Component,
        grants: &Capabilities,
        metrics: &PluginMetrics,
    ) -> Result<Self, LoadError> {
        for import in component.imports() {
            check_import(component.kind(), import, grants)?;
        }
        let services = grants.http.iter().map(|(name, service)| {
            Ok((
                name.clone(),
                http::Service::new(service).map_err(bad_grant(format!("http.{name}")))?,
            ))
        });
        let directory = grants.ldap.as_ref().map(ldap::Directory::new);
        Ok(Self {
            log: log::Log::new(plugin),
            metrics: metrics.grant(plugin, &grants.metrics).map_err(bad_grant("metrics"))?,
            files: grants.files.clone(),
            http: services.collect::<Result<_, LoadError>>()?,
            ldap: directory.transpose().map_err(bad_grant("ldap"))?,
            waiters: waiting::Waiters::default(),
        })
    }
}

fn bad_grant(key: impl Into<String>) -> impl FnOnce(String) -> LoadError {
    |problem| LoadError::BadGrant { key: key.into(), problem }
}

fn check_import(kind: Kind, import: &str, grants: &Capabilities) -> Result<(), LoadError> {
    let forbidden = || Err(LoadError::ForbiddenImport { kind, import: import.into() });
    let (capability, granted, example) = match creel_interface(import)? {
        Some("abort" | "application") => return Ok(()),
        Some("log") => ("log", grants.log, "log = true"),
        Some("metrics") => ("metrics", !grants.metrics.is_empty(), r#"metrics = ["NAME"]"#),
        // The rest can wait, and a scheduler must not.
        _ if kind == Kind::Scheduling => return forbidden(),
        Some("files") => ("files", !grants.files.is_empty(), r#"files.NAME = "PATH""#),
        Some("http") => ("http", !grants.http.is_empty(), r#"http.NAME.url = "https://HOST/PATH""#),
        Some("system-groups") => ("system-groups", grants.system_groups, "system-groups = true"),
        Some("ldap") => {
            ("ldap", grants.ldap.is_some(), r#"ldap = { url = "ldaps://HOST", base = "dc=NAME" }"#)
        }
        _ => return forbidden(),
    };
    if granted { Ok(()) } else { Err(LoadError::NotGranted { capability, example }) }
}

fn not_granted(capability: &str, name: &str) -> String {
    format!("{name:?} is not granted; add it to capabilities.{capability}")
}

/// The HTTP and LDAP clients both take their cryptography from the process's default.
#[expect(deprecated, reason = "ring has no post-quantum algorithms, but needs only a C compiler")]
fn install_cryptography() {
    // It fails only if there is one already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
