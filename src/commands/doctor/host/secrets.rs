//! Whether the role's secrets are there, and kept from other accounts.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use creel_config::Config;
use creel_daemon::read_or_create_secret;

use super::{Host, Role};
use crate::commands::doctor::finding::{Verdict, failure, or_ok, warning};

/// A group that may only read is a usual way to share a file with a daemon.
const TOO_OPEN: u32 = 0o027;

/// Unlike a daemon, it makes no missing file.
pub(super) fn read(file: &Path) -> Option<String> {
    file.exists().then(|| read_or_create_secret(file).ok()).flatten()
}

pub(super) fn check(host: &Host) -> Vec<Verdict> {
    let (shared, keys) = (shared(host), keys(host));
    let unusable = shared.iter().filter_map(|(key, file)| unusable(key, file));
    let all: Vec<_> = shared.iter().map(|(_, file)| *file).chain(keys).collect();
    let troubles = unusable.chain(all.iter().filter_map(|file| exposed(file)));
    let names = all.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy());
    or_ok(troubles, format!("closed to other accounts: {}", names.collect::<Vec<_>>().join(", ")))
}

/// Those that must be the same on other hosts, each with its setting.
fn shared(host @ Host { config, role, .. }: &Host) -> Vec<(&'static str, &Path)> {
    let files = [
        (true, "node-secret-file", &config.node_secret_file),
        (*role != Role::Node, "secret-file", &config.secret_file),
        (*role == Role::Router, "router.admin-token-file", &config.router.admin_token_file),
        (host.uses_zookeeper(), "store.password-file", &config.store.password_file),
    ];
    files
        .into_iter()
        .filter(|(is_used, ..)| *is_used)
        .map(|(_, key, file)| (key, &**file))
        .collect()
}

/// Other checks say if one cannot be used.
fn keys(host: &Host) -> Vec<&Path> {
    let Config { security, store, tls, .. } = &host.config;
    let of_node = security.node_keytab_file.as_deref().filter(|_| host.role == Role::Node);
    let files = [
        of_node.or(security.keytab_file.as_deref()),
        security.http_keytab_file.as_deref(),
        store.tls_key_file.as_deref().filter(|_| host.uses_zookeeper()),
        tls.identity().map(|(_, key)| key),
    ];
    files.into_iter().flatten().filter(|file| file.exists()).collect()
}

fn unusable(key: &str, file: &Path) -> Option<Verdict> {
    let shown = file.display();
    let make_readable = format!("give the daemon's account a copy of the federation's `{key}`");
    match file.metadata() {
        Ok(_) => read_or_create_secret(file).err().map(|cause| failure(cause, make_readable)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Some(warning(
            format!("{shown} is missing, so the daemon would make one that no other host has"),
            format!("unless this is the first host, copy the federation's `{key}` there"),
        )),
        Err(cause) => Some(failure(format!("cannot read {shown}: {cause}"), make_readable)),
    }
}

fn exposed(file: &Path) -> Option<Verdict> {
    let mode = file.metadata().ok()?.mode() & 0o777;
    (mode & TOO_OPEN != 0).then(|| {
        failure(
            format!("{} has mode {mode:03o}, which opens it to other accounts", file.display()),
            "`chmod 600` it, and replace it if others may have read it",
        )
    })
}
