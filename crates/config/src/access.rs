//! Who administers the deployment, who sees others' apps, and TLS on the HTTP ports.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use creel_queues::Acl;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AccessSettings {
    #[serde(deserialize_with = "acl")]
    pub administrators: Acl,
    /// Whether an app's view ACL is enforced. Unset, it is under Kerberos alone.
    pub private_apps: Option<bool>,
}

impl Default for AccessSettings {
    fn default() -> Self {
        Self { administrators: Acl::NOBODY, private_apps: None }
    }
}

fn acl<'de, D: Deserializer<'de>>(input: D) -> Result<Acl, D::Error> {
    Acl::from_toml(&toml::Value::deserialize(input)?).map_err(D::Error::custom)
}

/// All of these are PEM files.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TlsSettings {
    certificate_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    /// Whom to trust for other daemons' certificates. Unset, it is whom the machine trusts.
    pub ca_file: Option<PathBuf>,
}

impl TlsSettings {
    /// The certificate chain and its key, if TLS is on.
    pub fn identity(&self) -> Option<(&Path, &Path)> {
        self.certificate_file.as_deref().zip(self.key_file.as_deref())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            self.certificate_file.is_some() == self.key_file.is_some(),
            "TLS needs both `tls.certificate-file` and `tls.key-file`; they may name one file"
        );
        Ok(())
    }
}
