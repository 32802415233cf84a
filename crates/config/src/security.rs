//! How callers prove who they are.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use creel_model::Protection;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SecuritySettings {
    pub authentication: Authentication,
    /// Lets simple mode listen beyond loopback.
    pub trust_network: bool,
    /// The levels that a client may choose from.
    pub protection: Vec<Protection>,
    /// Of routers and managers.
    pub principal: Option<String>,
    pub keytab_file: Option<PathBuf>,
    /// Unset, each of these is as for a manager.
    pub node_principal: Option<String>,
    pub node_keytab_file: Option<PathBuf>,
    pub http_principal: String,
    /// Unset, it is the role's own.
    pub http_keytab_file: Option<PathBuf>,
    pub auth_to_local: String,
    pub auth_to_local_mechanism: RuleMechanism,
    pub proxy_users: BTreeMap<String, ProxyUserSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Authentication {
    Simple,
    Kerberos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleMechanism {
    Hadoop,
    Mit,
}

/// From where, and for whom, one user may act. In each list, `*` allows all.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProxyUserSettings {
    pub hosts: Vec<String>,
    pub users: Vec<String>,
    pub groups: Vec<String>,
}

impl Default for SecuritySettings {
    fn default() -> Self {
        Self {
            authentication: Authentication::Simple,
            trust_network: false,
            protection: vec![Protection::Authentication],
            principal: None,
            keytab_file: None,
            node_principal: None,
            node_keytab_file: None,
            http_principal: "HTTP/*".into(),
            http_keytab_file: None,
            auth_to_local: "DEFAULT".into(),
            auth_to_local_mechanism: RuleMechanism::Hadoop,
            proxy_users: BTreeMap::new(),
        }
    }
}

impl SecuritySettings {
    pub fn is_kerberos(&self) -> bool {
        self.authentication == Authentication::Kerberos
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            !self.protection.is_empty(),
            "`security.protection` is empty; list \"authentication\", \"integrity\" or \"privacy\""
        );
        Ok(())
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let has_keys = self.keytab_file.is_some() || self.node_keytab_file.is_some();
        let idle = "a keytab has no effect until `security.authentication` is \"kerberos\"";
        let useless = self.proxy_users.iter().filter(|(_, allowed)| {
            allowed.hosts.is_empty() || (allowed.users.is_empty() && allowed.groups.is_empty())
        });
        let useless = useless.map(|(name, _)| {
            format!("the proxy user {name:?} can act for nobody: it needs `hosts`, and `users` or `groups`")
        });
        useless.chain((has_keys && !self.is_kerberos()).then(|| idle.into()))
    }
}
