//! Whether the role can listen, and be found.

use std::io::ErrorKind;
use std::net::{IpAddr, TcpListener, ToSocketAddrs};

use creel_config::{Address, Config};

use super::{Host, Role};
use crate::commands::doctor::finding::{Verdict, failure, ok, or_ok, warning};

/// Each with its key in the role's table, and `rpc` first.
fn addresses(host: &Host) -> Vec<(&'static str, &Address)> {
    use std::slice::from_ref as one;
    let Config { router, manager, node, .. } = &host.config;
    let lists = match host.role {
        Role::Router => vec![
            ("rpc", one(&router.rpc)),
            ("extra-rpc", &router.extra_rpc),
            ("http", one(&router.http)),
            ("proxy", router.proxy.as_slice()),
        ],
        Role::Manager => vec![
            ("rpc", one(&manager.rpc)),
            ("extra-rpc", &manager.extra_rpc),
            ("tracker", one(&manager.tracker)),
            ("http", one(&manager.http)),
        ],
        Role::Node => {
            vec![
                ("rpc", one(&node.rpc)),
                ("http", one(&node.http)),
                ("shuffle", node.shuffle.as_slice()),
            ]
        }
    };
    lists
        .into_iter()
        .flat_map(|(key, list)| list.iter().map(move |address| (key, address)))
        .collect()
}

pub(super) fn ports(host: &Host) -> Vec<Verdict> {
    let (role, is_running, addresses) = (host.role, host.daemon().is_some(), addresses(host));
    // All are held at once, so that two settings with one port collide.
    let bound: Vec<_> =
        addresses.iter().map(|(_, address)| TcpListener::bind(&***address)).collect();
    let troubles = addresses.iter().zip(&bound).filter_map(|((key, address), bound)| match bound {
        Ok(_) if is_running && !address.ends_with(":0") => Some(warning(
            format!("the {role} runs, and does not listen on {address}"),
            format!("restart it, if `{role}.{key}` has changed"),
        )),
        Ok(_) => None,
        Err(cause) if cause.kind() == ErrorKind::AddrInUse => (!is_running).then(|| {
            failure(
                format!("{address} is in use"),
                format!("stop the program that holds it, or choose another with `{role}.{key}`"),
            )
        }),
        Err(cause) => Some(failure(
            format!("cannot listen on {address}: {cause}"),
            format!("set `{role}.{key}` to an address of this host"),
        )),
    });
    let list = addresses.iter().map(|(_, address)| &***address).collect::<Vec<_>>().join(", ");
    or_ok(troubles, format!("{}: {list}", if is_running { "in use" } else { "free" }))
}

/// `None` for a wildcard.
fn bound_name(host: &Host) -> Option<&str> {
    let (name, _) = addresses(host)[0].1.rsplit_once(':')?;
    let name = name.trim_matches(['[', ']']);
    (!name.parse().is_ok_and(|it: IpAddr| it.is_unspecified())).then_some(name)
}

/// What the daemon tells others to dial.
pub(super) fn dialled_name(host: &Host) -> String {
    let stated = host.config.node.host.as_deref().filter(|_| host.role == Role::Node);
    let machine = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
    stated.or(bound_name(host)).map_or_else(machine, String::from)
}

pub(super) fn host_name(host: &Host) -> Vec<Verdict> {
    let name = dialled_name(host);
    let key =
        if host.role == Role::Node { "node.host".into() } else { format!("{}.rpc", host.role) };
    let fix =
        format!("give that name this host's address in DNS, or set `{key}` to a name that has it");
    let found = (&*name, 0)
        .to_socket_addrs()
        .map(|all| all.map(|it| it.ip()).min_by_key(IpAddr::is_loopback));
    vec![match found {
        Ok(Some(address)) if address.is_loopback() && bound_name(host).is_none() => {
            warning(format!("others are told to dial {name}, which here is only {address}"), fix)
        }
        Ok(Some(address)) => ok(format!("others dial {name}, which is {address}")),
        _ => failure(format!("others are told to dial {name}, which does not resolve"), fix),
    }]
}
