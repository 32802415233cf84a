//! Users who may act for others, as Hive, Livy and Oozie do.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::Context;
use arc_swap::ArcSwap;
use creel_config::{ProxyUserSettings, SecuritySettings};
use creel_model::{ErrorKind, YarnError};
use ipnet::IpNet;

const ALL: &str = "*";

pub struct ProxyUsers(ArcSwap<BTreeMap<String, ProxyUserSettings>>);

impl ProxyUsers {
    pub fn new(settings: &SecuritySettings) -> anyhow::Result<Self> {
        let own = Self(ArcSwap::default());
        own.replace(settings).map(|()| own)
    }

    /// After an error, the old ones stay.
    pub fn replace(&self, settings: &SecuritySettings) -> anyhow::Result<()> {
        for (name, allowed) in &settings.proxy_users {
            for network in allowed.hosts.iter().filter(|host| host.contains('/')) {
                network.parse::<IpNet>().ok().with_context(|| {
                    format!("{network:?}, among the hosts of the proxy user {name:?}, is not a network such as 10.1.0.0/16")
                })?;
            }
        }
        self.0.store(settings.proxy_users.clone().into());
        Ok(())
    }

    /// `groups` looks up those of `effective`, and is awaited only if they decide.
    /// Refusals start with Hadoop's words, which people search for.
    pub async fn check(
        &self,
        real: &str,
        effective: &str,
        groups: impl Future<Output = Vec<String>>,
        from: IpAddr,
    ) -> Result<(), YarnError> {
        let allowed = self.0.load().get(real).cloned().unwrap_or_default();
        let is_user_allowed = allowed.users.iter().any(|user| user == ALL || user == effective)
            || allowed.groups.iter().any(|group| group == ALL)
            || (!allowed.groups.is_empty()
                && groups.await.iter().any(|it| allowed.groups.contains(it)));
        let (fault, keys) = if !is_user_allowed {
            (
                format!("User: {real} is not allowed to impersonate {effective}"),
                "`users` and `groups`",
            )
        } else if !is_among(from.to_canonical(), &allowed.hosts).await {
            (format!("Unauthorized connection for super-user: {real} from IP {from}"), "`hosts`")
        } else {
            return Ok(());
        };
        let message = format!("{fault}; see {keys} in `security.proxy-users.{real}`");
        Err(ErrorKind::AccessDenied.because(message))
    }
}

/// Names are resolved each time, so a host may change its address.
async fn is_among(address: IpAddr, hosts: &[String]) -> bool {
    for host in hosts {
        let is_it = match host.parse::<IpNet>() {
            Ok(network) => network.contains(&address),
            Err(_) if host == ALL => true,
            Err(_) => (tokio::net::lookup_host((host.as_str(), 0)).await)
                .is_ok_and(|mut found| found.any(|it| it.ip() == address)),
        };
        if is_it {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hive(hosts: &[&str], users: &[&str], groups: &[&str]) -> SecuritySettings {
        let [hosts, users, groups] =
            [hosts, users, groups].map(|list| list.iter().map(|it| it.to_string()).collect());
        let proxy_users = [("hive".into(), ProxyUserSettings { hosts, users, groups })].into();
        SecuritySettings { proxy_users, ..Default::default() }
    }

    async fn acts_for_ada(proxies: &ProxyUsers, real: &str, from: &str) -> bool {
        let groups = async { vec!["eng".into()] };
        proxies.check(real, "ada", groups, from.parse().unwrap()).await.is_ok()
    }

    #[tokio::test]
    async fn both_the_host_and_the_user_must_be_allowed() {
        for (settings, from, is_allowed) in [
            (hive(&["*"], &["ada"], &[]), "10.1.2.3", true),
            (hive(&["*"], &["bob"], &["ops"]), "10.1.2.3", false),
            (hive(&["*"], &["bob"], &["eng"]), "10.1.2.3", true),
            (hive(&["*"], &[], &[]), "10.1.2.3", false),
            (hive(&[], &["*"], &["*"]), "10.1.2.3", false),
            (hive(&["10.1.0.0/16"], &[], &["*"]), "::ffff:10.1.2.3", true),
            (hive(&["10.1.0.0/16", "10.2.0.1"], &["*"], &[]), "10.2.0.1", true),
            (hive(&["10.1.0.0/16", "10.2.0.1"], &["*"], &[]), "10.2.0.2", false),
            (hive(&["localhost"], &["*"], &[]), "127.0.0.1", true),
        ] {
            let proxies = ProxyUsers::new(&settings).unwrap();
            assert_eq!(acts_for_ada(&proxies, "hive", from).await, is_allowed, "{settings:?}");
            assert!(!acts_for_ada(&proxies, "eve", from).await);
        }
    }

    #[tokio::test]
    async fn a_refresh_takes_effect_whole_or_not_at_all() {
        let proxies = ProxyUsers::new(&hive(&["*"], &["*"], &[])).unwrap();
        let error = proxies.replace(&hive(&["10.1/99"], &[], &[])).unwrap_err();
        assert!(error.to_string().contains("10.1/99"), "{error}");
        assert!(acts_for_ada(&proxies, "hive", "10.1.2.3").await);
        proxies.replace(&SecuritySettings::default()).unwrap();
        assert!(!acts_for_ada(&proxies, "hive", "10.1.2.3").await);
    }
}
