//! One daemon's Kerberos keys, or in simple mode the check that it may do without.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use creel_config::{Address, Config, RuleMechanism, SecuritySettings};
use creel_kerberos::{Acceptor, Login, NameRules, Principal, expand_host};
use creel_model::{ErrorKind, Protection, YarnError};
use creel_protocol::{Authenticator, Door, Doorkeeper, Users};

#[derive(Clone)]
pub struct Keyring {
    keys: Option<Keys>,
    protection: Vec<Protection>,
}

#[derive(Clone)]
struct Keys {
    login: Login,
    rpc: Acceptor,
    http: Acceptor,
}

/// Simple mode.
impl Default for Keyring {
    fn default() -> Self {
        Self { keys: None, protection: SecuritySettings::default().protection }
    }
}

impl Keyring {
    pub async fn of_router(Config { security, router, .. }: &Config) -> Result<Self> {
        let others = router.extra_rpc.iter().chain([&router.http]).chain(&router.proxy);
        check_exposure(security, others.chain([&router.rpc])).await?;
        Self::open(security, router.rpc.host()).await
    }

    pub async fn of_manager(Config { security, manager, .. }: &Config) -> Result<Self> {
        let ports = [&manager.rpc, &manager.tracker, &manager.http];
        check_exposure(security, manager.extra_rpc.iter().chain(ports)).await?;
        Self::open(security, manager.rpc.host()).await
    }

    pub async fn of_node(Config { security, node, .. }: &Config) -> Result<Self> {
        check_exposure(security, node.shuffle.iter().chain([&node.rpc, &node.http])).await?;
        let mut own = security.clone();
        own.principal = own.node_principal.take().or(own.principal);
        own.keytab_file = own.node_keytab_file.take().or(own.keytab_file);
        Self::open(&own, node.host.as_deref().unwrap_or(node.rpc.host())).await
    }

    async fn open(settings: &SecuritySettings, host: &str) -> Result<Self> {
        let keys =
            if settings.is_kerberos() { Some(Keys::open(settings, host).await?) } else { None };
        Ok(Self { keys, protection: settings.protection.clone() })
    }

    /// The daemon's own tickets. This and the next two are `None` in simple mode.
    pub fn login(&self) -> Option<&Login> {
        self.keys.as_ref().map(|keys| &keys.login)
    }

    /// For SPNEGO.
    pub fn http(&self) -> Option<&Acceptor> {
        self.keys.as_ref().map(|keys| &keys.http)
    }

    pub fn rules(&self) -> Option<&NameRules> {
        self.keys.as_ref().map(|keys| keys.rpc.rules())
    }

    pub fn door(&self, tokens: Arc<dyn Authenticator>, keeper: Arc<dyn Doorkeeper>) -> Door {
        let users = self.keys.as_ref().map_or(Users::Stated, |it| Users::Kerberos(it.rpc.clone()));
        Door { tokens, users, protection: self.protection.clone(), keeper }
    }

    /// Turns a principal into a user's name. In simple mode, that is its first part.
    pub fn short_names(&self) -> impl Fn(&str) -> Result<String, YarnError> + use<> {
        let keyring = self.clone();
        move |name| {
            let short = match keyring.rules() {
                Some(rules) => rules.user(name),
                None => Principal::parse(name).map(|principal| principal.service.into()),
            };
            short.map_err(|error| ErrorKind::Refused.because(error.to_string()))
        }
    }

    /// Finds what is wrong with the settings on any host, without a keytab or a Kerberos library.
    pub fn check(settings: &SecuritySettings) -> Result<()> {
        crate::ProxyUsers::new(settings)?;
        for principal in settings.principal.iter().chain(&settings.node_principal) {
            ensure!(
                Principal::parse(principal)?.host.is_some(),
                "{principal:?} has no host, which Hadoop's clients need; write one such as yarn/_HOST@EXAMPLE.COM"
            );
        }
        rules(settings, "").map(drop)
    }
}

impl Keys {
    async fn open(settings: &SecuritySettings, host: &str) -> Result<Self> {
        Keyring::check(settings)?;
        let (principal, keytab) = (settings.principal.as_ref().zip(settings.keytab_file.as_ref()))
            .context("Kerberos needs `security.principal` and `security.keytab-file`")?;
        let principal = expand_host(principal, host).await?;
        let rules = rules(settings, &NameRules::system_realm()?)?;
        let own = "check `security.principal` and `security.keytab-file`, or a node's own";
        let http_principal = expand_host(&settings.http_principal, host).await?;
        let http_keytab = settings.http_keytab_file.as_ref().unwrap_or(keytab);
        Ok(Self {
            login: Login::from_keytab(&principal, keytab).context(own)?,
            rpc: Acceptor::new(&principal, keytab, rules.clone()).context(own)?,
            http: Acceptor::new(&http_principal, http_keytab, rules)
                .context("check `security.http-principal` and `security.http-keytab-file`")?,
        })
    }
}

fn rules(settings: &SecuritySettings, default_realm: &str) -> Result<NameRules> {
    let is_lenient = settings.auth_to_local_mechanism == RuleMechanism::Mit;
    NameRules::parse(&settings.auth_to_local, default_realm, is_lenient)
        .context("`security.auth-to-local` is wrong")
}

/// An address that does not resolve is left for binding to explain.
async fn check_exposure(
    settings: &SecuritySettings,
    addresses: impl Iterator<Item = &Address>,
) -> Result<()> {
    if settings.is_kerberos() || settings.trust_network {
        return Ok(());
    }
    for address in addresses {
        let mut found = tokio::net::lookup_host(&**address).await.into_iter().flatten();
        ensure!(
            found.all(|it| it.ip().to_canonical().is_loopback()),
            "{address} is beyond loopback, and without Kerberos whoever reaches Creel can run \
             commands as any user; set `security.authentication = \"kerberos\"` in creel.toml, or \
             on a trusted network `security.trust-network = true`"
        );
    }
    Ok(())
}
