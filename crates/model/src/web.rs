//! Links to daemons' HTTP ports. As in YARN, either all of a deployment's use TLS or none does.

use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static USES_TLS: AtomicBool = AtomicBool::new(false);

/// A process says this once, when it has read its settings.
pub fn link_with_tls(uses_tls: bool) {
    USES_TLS.store(uses_tls, Relaxed);
}

/// The URL of the daemon at `host:port`.
pub fn web_url(address: impl Display) -> String {
    format!("{}://{address}", if USES_TLS.load(Relaxed) { "https" } else { "http" })
}
