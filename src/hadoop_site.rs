//! What Hadoop's clients must know of a federation, as properties for their site files.

use creel_config::{RuleMechanism, SecuritySettings};

pub type Properties = Vec<(String, String)>;

pub struct RouterAddresses {
    pub rpc: String,
    pub http: String,
}

/// For `yarn-site.xml`. `stock_managers` is the most that any stock member has.
pub fn for_routers(
    routers: &[RouterAddresses],
    tls: bool,
    stock_managers: Option<usize>,
) -> Properties {
    // A master on a stock member tries as many addresses as its submitter listed.
    let count = routers.len().max(stock_managers.unwrap_or(0));
    let mut settings = Vec::new();
    let mut set = |key: &str, value: &str| {
        settings.push((format!("yarn.resourcemanager.{key}"), value.to_owned()));
    };
    // At Hadoop's 30 s, a short outage looks like a hang.
    set("connect.retry-interval.ms", "300");
    let mut suffixes = vec![String::new()];
    if count > 1 {
        let ids: Vec<_> = (1..=count).map(|number| format!("rm{number}")).collect();
        set("ha.enabled", "true");
        set("ha.rm-ids", &ids.join(","));
        suffixes = ids.iter().map(|id| format!(".{id}")).collect();
    }
    for (number, (router, suffix)) in (1..).zip(routers.iter().cycle().zip(suffixes)) {
        for service in ["", "admin."] {
            set(&format!("{service}address{suffix}"), &router.rpc);
        }
        let scheduler = stock_managers.map(|_| creel_api::scheduler_address(number, &router.rpc));
        set(&format!("scheduler.address{suffix}"), scheduler.as_deref().unwrap_or(&router.rpc));
        set(&format!("webapp.address{suffix}"), &router.http);
        if tls {
            set(&format!("webapp.https.address{suffix}"), &router.http);
        }
    }
    if tls {
        settings.push(("yarn.http.policy".into(), "HTTPS_ONLY".into()));
    }
    settings
}

/// For `core-site.xml`, which is all that a client has read when it logs in.
pub fn for_login(settings: &SecuritySettings) -> Properties {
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

pub fn principal(settings: &SecuritySettings) -> Properties {
    let principal = settings.principal.clone().filter(|_| settings.is_kerberos());
    principal.map(|it| ("yarn.resourcemanager.principal".into(), it)).into_iter().collect()
}

pub fn xml(properties: &[(String, String)]) -> String {
    let property = |(name, value): &(String, String)| {
        let value = creel_api::client_settings::xml_text(value);
        format!("  <property><name>{name}</name><value>{value}</value></property>\n")
    };
    let properties: String = properties.iter().map(property).collect();
    format!("<?xml version=\"1.0\"?>\n<configuration>\n{properties}</configuration>\n")
}
