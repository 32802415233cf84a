//! The host, running real components.

mod capabilities;
mod containment;
mod direct;
mod guests;
mod http;
mod ldap;
mod loading;
mod orders;
mod spreading;

use std::sync::LazyLock;

use creel_plugin_host::{Component, Host, LoadError, Plugin};
use creel_policy::{Fault, FaultKind, GroupRequest};

static HOST: LazyLock<Host> = LazyLock::new(|| Host::new().unwrap());

/// Loads a component with a configuration in TOML.
fn load(component: &Component, config: &str) -> Result<Plugin, LoadError> {
    HOST.load("tested", component, &toml::from_str(config).unwrap())
}

fn bundled(name: &str, config: &str) -> Result<Plugin, LoadError> {
    load(&Component::bundled(name)?, config)
}

fn groups(plugin: &Plugin, user: &str) -> Result<Vec<String>, Fault> {
    plugin
        .group_mapping()
        .unwrap()
        .groups(&GroupRequest { user: user.into(), ..Default::default() })
}

#[track_caller]
fn assert_source_down(answer: Result<Vec<String>, Fault>, reason: &str) {
    let fault = answer.unwrap_err();
    assert!(fault.kind == FaultKind::SourceDown && fault.message.contains(reason), "{fault:?}");
}
