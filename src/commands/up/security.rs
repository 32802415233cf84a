//! What Hadoop's clients must know of a local federation's security.

use creel_config::{RuleMechanism, SecuritySettings};

/// For `core-site.xml`, which is all that a client has read when it logs in.
pub fn core_properties(settings: &SecuritySettings) -> Vec<(String, String)> {
    let mut properties = Vec::new();
    if settings.protection != SecuritySettings::default().protection {
        let levels: Vec<_> = settings.protection.iter().map(|level| level.name()).collect();
        properties.push(("hadoop.rpc.protection".into(), levels.join(",")));
    }
    if settings.is_kerberos() {
        properties.push(("hadoop.security.authentication".into(), "kerberos".into()));
        properties.push(("hadoop.security.auth_to_local".into(), settings.auth_to_local.clone()));
        if settings.auth_to_local_mechanism == RuleMechanism::Mit {
            properties.push(("hadoop.security.auth_to_local.mechanism".into(), "mit".into()));
        }
    }
    properties
}

pub fn yarn_properties(settings: &SecuritySettings) -> Vec<(String, String)> {
    let principal = settings.principal.clone().filter(|_| settings.is_kerberos());
    principal.map(|it| ("yarn.resourcemanager.principal".into(), it)).into_iter().collect()
}
