//! What Creel tells those who run it: metrics, alerts, dashboards and the debug bundle.

mod bundle;
mod catalogue;
mod discovery;
mod incidents;
mod queries;
mod servers;

use std::path::PathBuf;

use crate::harness::in_checkout;

fn read(path: &str) -> String {
    std::fs::read_to_string(in_checkout(path)).expect(path)
}

fn tool(name: &str) -> PathBuf {
    let path = in_checkout(".tools/bin").join(name);
    assert!(path.exists(), "{name} is missing; run tests/install-tools");
    path
}
