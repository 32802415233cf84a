//! Where the proxy may connect. A master names any URL that it likes, so the router goes only to
//! hosts that the app's owner can already reach, and to those that an administrator lists.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, UdpSocket};
use std::pin::pin;

use axum::http::StatusCode;
use creel_api::member::GetLogNodes;
use creel_model::AppId;
use futures_util::{StreamExt, stream};

use super::Proxy;
use crate::http::Problem;

const LOOKUPS_AT_ONCE: usize = 16;

impl Proxy {
    /// The caller connects to this very address, since a second look-up could give another.
    pub(super) async fn permitted_address(
        &self,
        app: AppId,
        host: &str,
    ) -> Result<IpAddr, Problem> {
        let named = addresses_of(host).await;
        let Some(&first) = named.first() else {
            let message = format!("the router cannot resolve {host}, where {app} has its pages");
            return Err(Problem(StatusCode::BAD_GATEWAY, message));
        };
        if self.listed_hosts.iter().any(|pattern| matches(pattern, host)) {
            return Ok(first);
        }
        let home = self.router.home(app).await?;
        let submitter = home.and_then(|home| home.value.submitted_from);
        if let Some(address) = on_same_machine(&named, submitter.as_slice()).await {
            return Ok(address);
        }
        let nodes = self.router.home_of(app).await?.call::<GetLogNodes>(app).await?;
        let nodes: BTreeSet<_> =
            nodes.iter().filter_map(|node| Some(node.rsplit_once(':')?.0.to_owned())).collect();
        if nodes.iter().any(|node| node.eq_ignore_ascii_case(host)) {
            return Ok(first);
        }
        let lookups = stream::iter(nodes).map(|node| async move { addresses_of(&node).await });
        let mut lookups = pin!(lookups.buffer_unordered(LOOKUPS_AT_ONCE));
        while let Some(addresses) = lookups.next().await {
            if let Some(address) = on_same_machine(&named, &addresses).await {
                return Ok(address);
            }
        }
        let message = format!(
            "{app} has its pages on {host}, which is neither one of its nodes nor the host that \
             submitted it; an administrator can allow that host in `router.proxy-hosts`"
        );
        Err(Problem(StatusCode::FORBIDDEN, message))
    }
}

/// IPv4 first, as Java has it.
async fn addresses_of(host: &str) -> Vec<IpAddr> {
    let found = tokio::net::lookup_host(format!("{host}:0")).await.into_iter().flatten();
    let mut addresses: Vec<_> = found.map(|found| found.ip().to_canonical()).collect();
    addresses.sort_by_key(IpAddr::is_ipv6);
    addresses
}

/// A name, or `*.` and a domain.
fn matches(pattern: &str, host: &str) -> bool {
    let pattern = pattern.trim().to_ascii_lowercase();
    match pattern.strip_prefix('*').filter(|domain| domain.starts_with('.')) {
        Some(domain) => host.ends_with(domain),
        None => host == pattern,
    }
}

/// One of `named` that leads to the machine at `trusted`. What is at a loopback address shares the
/// router's machine, and may go by its other addresses.
async fn on_same_machine(named: &[IpAddr], trusted: &[IpAddr]) -> Option<IpAddr> {
    match named.iter().find(|address| trusted.contains(address)) {
        None if trusted.iter().any(IpAddr::is_loopback) => own_among(named).await,
        found => found.copied(),
    }
}

/// One that an interface of this machine has, or that its name resolves to.
async fn own_among(addresses: &[IpAddr]) -> Option<IpAddr> {
    if let Some(&found) = addresses.iter().find(|it| source_for(**it).is_ok_and(|own| own == **it))
    {
        return Some(found);
    }
    let by_name = addresses_of(nix::unistd::gethostname().ok()?.to_str()?).await;
    addresses.iter().copied().find(|address| by_name.contains(address))
}

/// Where the route to `address` starts. Asking sends nothing.
fn source_for(address: IpAddr) -> io::Result<IpAddr> {
    const ANY_PORT: u16 = 9;
    let socket = UdpSocket::bind(if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
    socket.connect((address, ANY_PORT))?;
    Ok(socket.local_addr()?.ip())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_domain_covers_its_hosts_and_no_lookalike() {
        assert!(matches("Edge-1.example.com", "edge-1.example.com"));
        assert!(matches("*.gw.example.com", "a.b.gw.example.com"));
        assert!(!matches("*.gw.example.com", "evilgw.example.com"));
        assert!(!matches("*", "example.com") && !matches("example.com", "a.example.com"));
    }
}
