//! The host, running real components.

mod orders;
mod spreading;

use std::sync::LazyLock;

use creel_plugin_host::{Component, Host, LoadError, Plugin};

static HOST: LazyLock<Host> = LazyLock::new(|| Host::new().unwrap());

/// Loads a bundled plugin with a configuration in TOML.
fn bundled(name: &str, config: &str) -> Result<Plugin, LoadError> {
    HOST.load(name, &Component::bundled(name)?, &toml::from_str(config).unwrap())
}
