use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// One plugin's configuration. Secrets are named by file, so this can be stored and shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginConfig {
    /// The plugin's own; it checks them as it loads.
    pub settings: toml::Table,
    pub capabilities: Capabilities,
}

/// All that a plugin may reach. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Capabilities {
    pub log: bool,
    /// The names that it may count or set.
    pub metrics: BTreeSet<String>,
    pub files: BTreeMap<String, PathBuf>,
    pub http: BTreeMap<String, HttpService>,
    pub system_groups: bool,
    pub ldap: Option<LdapDirectory>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpService {
    /// Every request goes to this URL or below it.
    pub url: String,
    /// Holds a token that the host sends with each request. The plugin never sees it.
    pub bearer_token_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LdapDirectory {
    pub url: String,
    /// Every search is of this subtree.
    pub base: String,
    #[serde(default)]
    pub start_tls: bool,
    /// Without this and `password_file`, searches are anonymous.
    pub bind_dn: Option<String>,
    pub password_file: Option<PathBuf>,
}

impl PluginConfig {
    /// Takes relative paths as starting from `folder`, the one that holds the configuration file.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        let Capabilities { files, http, ldap, .. } = &mut self.capabilities;
        let tokens = http.values_mut().flat_map(|service| &mut service.bearer_token_file);
        let password = ldap.iter_mut().flat_map(|directory| &mut directory.password_file);
        for path in files.values_mut().chain(tokens).chain(password) {
            *path = folder.join(&path);
        }
        self
    }
}
