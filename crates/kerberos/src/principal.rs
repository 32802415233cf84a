//! Principals' parts, and the hosts that `_HOST` stands for.

use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use tokio::sync::Semaphore;

use crate::{Error, Result, blocking};

const ANY_HOST: &str = "_HOST";
const LOOKUPS_AT_ONCE: usize = 16;

/// `service/host@REALM`, of which only the first part is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Principal<'a> {
    pub service: &'a str,
    pub host: Option<&'a str>,
    pub realm: Option<&'a str>,
}

impl<'a> Principal<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let split =
            |text: &'a str, at| text.split_once(at).map_or((text, None), |(a, b)| (a, Some(b)));
        let (name, realm) = split(text, '@');
        let (service, host) = split(name, '/');
        let mut parts = [Some(service), host, realm].into_iter().flatten();
        match parts.all(|part| !part.is_empty() && !part.contains(['/', '@'])) {
            true => Ok(Self { service, host, realm }),
            false => Err(Error::new(format!(
                "{text:?} is not a Kerberos principal such as name@REALM or service/host@REALM"
            ))),
        }
    }

    pub fn is_for_any_host(&self) -> bool {
        self.host == Some(ANY_HOST)
    }
}

impl fmt::Display for Principal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.service)?;
        self.host.iter().try_for_each(|host| write!(f, "/{host}"))?;
        self.realm.iter().try_for_each(|realm| write!(f, "@{realm}"))
    }
}

/// Replaces `_HOST` with the name of `host`. An address is looked up, and a wildcard address means
/// this machine.
pub async fn expand_host(pattern: &str, host: &str) -> Result<String> {
    let principal = Principal::parse(pattern)?;
    if !principal.is_for_any_host() {
        return Ok(pattern.into());
    }
    Ok(Principal { host: Some(&name_of(host).await), ..principal }.to_string())
}

pub(crate) async fn name_of(host: &str) -> String {
    let host = match address_in(host) {
        None => return host.to_lowercase(),
        Some(address) if address.is_unspecified() => {
            nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
        }
        Some(address) => address.to_string(),
    };
    let [_, canonical] = names_of(&host).await;
    canonical
}

/// `host`, and the name that DNS gives for its address, which is `host` again if there is none.
pub async fn names_of(host: &str) -> [String; 2] {
    static TURNS: LazyLock<Arc<Semaphore>> =
        LazyLock::new(|| Semaphore::new(LOOKUPS_AT_ONCE).into());
    let given = host.to_lowercase();
    let asked = given.clone();
    let canonical = blocking(&TURNS, move || {
        let address = address_in(&asked).or_else(|| dns_lookup::lookup_host(&asked).ok()?.next());
        Ok(address.and_then(|address| dns_lookup::lookup_addr(&address).ok()))
    });
    let canonical = canonical.await.ok().flatten().map_or(given.clone(), |it| it.to_lowercase());
    [given, canonical]
}

fn address_in(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_whole_second_part_stands_for_the_host() {
        for (pattern, host, expanded) in [
            ("rm/_HOST@R", "RM1.Example.com", "rm/rm1.example.com@R"),
            ("rm/_HOST", "127.0.0.1", "rm/localhost"),
            ("rm/fixed@R", "rm1", "rm/fixed@R"),
            ("_HOST/x_HOST@R", "rm1", "_HOST/x_HOST@R"),
        ] {
            assert_eq!(expand_host(pattern, host).await.unwrap(), expanded);
        }
    }

    #[test]
    fn a_principal_has_at_most_three_parts_and_none_is_empty() {
        for text in ["", "@R", "a@", "a/@R", "a/b/c@R", "a@R@S", "a@R/b"] {
            assert!(Principal::parse(text).is_err(), "{text}");
        }
    }
}
