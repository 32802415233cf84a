//! One daemon's settings for access, as they stand.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arc_swap::ArcSwap;
use creel_config::{Address, Config};
use creel_daemon::http::Tls;
use creel_model::{ErrorKind, YarnError};
use creel_queues::Acl;

use crate::http::Proofs;
use crate::{Keyring, LogPasses, ProxyUsers};

pub struct Policy {
    file: PathBuf,
    rules: ArcSwap<Rules>,
    pub(crate) proxy_users: ProxyUsers,
    pub(crate) proofs: Proofs,
    pub(crate) tls: Option<Tls>,
}

pub(crate) struct Rules {
    /// Whether names are proven.
    pub is_secure: bool,
    pub administrators: Acl,
    /// Whether view ACLs count.
    pub private_apps: bool,
}

impl Rules {
    fn new(config: &Config, is_secure: bool) -> Self {
        let mut administrators = config.access.administrators.clone();
        // Under Kerberos, a principal that happens to share the account's name has no such claim.
        if let (Acl::Only { users, .. }, false) = (&mut administrators, is_secure) {
            users.insert(creel_daemon::own_account_name());
        }
        let private_apps = config.access.private_apps.unwrap_or(is_secure);
        Self { is_secure, administrators, private_apps }
    }
}

impl Policy {
    pub fn of_router(config: &Config, keyring: &Keyring, admin_token: String) -> Result<Arc<Self>> {
        let mut proofs = proofs(keyring, &config.router.http, config.router.url.as_deref())?;
        proofs.admin_token = Some(admin_token);
        Self::new(config, proofs)
    }

    pub fn of_manager(config: &Config, keyring: &Keyring) -> Result<Arc<Self>> {
        Self::new(config, proofs(keyring, &config.manager.http, None)?)
    }

    pub fn of_node(config: &Config, keyring: &Keyring, passes: LogPasses) -> Result<Arc<Self>> {
        let mut proofs = proofs(keyring, &config.node.http, None)?;
        proofs.log_passes = Some(passes);
        Self::new(config, proofs)
    }

    fn new(config: &Config, proofs: Proofs) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            file: config.path.clone(),
            rules: ArcSwap::from_pointee(Rules::new(config, config.security.is_kerberos())),
            proxy_users: ProxyUsers::new(&config.security)?,
            proofs,
            tls: config.tls.identity().map(Tls::load).transpose()?,
        }))
    }

    /// Reads `[access]` and the proxy users again. After a failure the old ones stand.
    pub async fn reload(&self) -> Result<(), YarnError> {
        let file = self.file.clone();
        let reading = tokio::task::spawn_blocking(move || Config::load(&file));
        let config = reading.await.unwrap_or_else(|crash| Err(crash.into()));
        let applied = config.and_then(|config| {
            self.proxy_users.replace(&config.security)?;
            self.rules.store(Rules::new(&config, self.rules().is_secure).into());
            Ok(())
        });
        applied.map_err(|error| ErrorKind::Refused.because(format!("{error:#}")))
    }

    pub(crate) fn rules(&self) -> Arc<Rules> {
        self.rules.load_full()
    }
}

fn proofs(keyring: &Keyring, http: &Address, public_url: Option<&str>) -> Result<Proofs> {
    let own_names = vec![http.host().into(), dns_lookup::get_hostname()?];
    Ok(Proofs::new(keyring.http().cloned(), own_names, public_url))
}
