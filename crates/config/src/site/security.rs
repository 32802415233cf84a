//! Kerberos, the protection of RPC, and proxy users.

use toml::Table;

use super::{Reader, Unit, list};
use crate::layers::nested;

/// A later one overrides an earlier one, here and below.
const PROXY_USERS: [&str; 2] = ["hadoop.proxyuser.", "yarn.resourcemanager.proxyuser."];

const PRINCIPALS: [(&str, &str); 3] = [
    ("yarn.resourcemanager.principal", "security.principal"),
    ("yarn.nodemanager.principal", "security.node-principal"),
    ("hadoop.security.auth_to_local", "security.auth-to-local"),
];

const KEYTABS: [(&str, &str); 4] = [
    ("yarn.resourcemanager.keytab", "security.keytab-file"),
    ("yarn.nodemanager.keytab", "security.node-keytab-file"),
    ("hadoop.http.authentication.kerberos.keytab", "security.http-keytab-file"),
    ("yarn.resourcemanager.webapp.spnego-keytab-file", "security.http-keytab-file"),
];

const HTTP_PRINCIPALS: [&str; 2] = [
    "hadoop.http.authentication.kerberos.principal",
    "yarn.resourcemanager.webapp.spnego-principal",
];

impl Reader {
    pub(super) fn security(&mut self, overrides: &Table) {
        const MODE: &str = "hadoop.security.authentication";
        const PROTECTION: &str = "hadoop.rpc.protection";
        let mode = self.word(MODE, "security.authentication");
        if let Some(levels) = self.get(PROTECTION) {
            self.set(PROTECTION, "security.protection", list(&levels.to_lowercase()));
        }
        PROXY_USERS.into_iter().for_each(|prefix| self.proxy_users(prefix));
        let own = overrides.get("security").and_then(|it| it.get("authentication")?.as_str());
        if own.or(mode.as_deref()) == Some("kerberos") {
            self.kerberos();
        }
    }

    fn kerberos(&mut self) {
        self.word("hadoop.security.auth_to_local.mechanism", "security.auth-to-local-mechanism");
        PRINCIPALS.into_iter().for_each(|(name, key)| self.copy(name, key, Unit::Text));
        for (name, key) in KEYTABS {
            if let Some(file) = self.get(name) {
                self.set(name, key, self.local_path(&file));
            }
        }
        for name in HTTP_PRINCIPALS {
            match self.get(name).as_deref() {
                Some("*") => self.set(name, "security.http-principal", "HTTP/*"),
                _ => self.copy(name, "security.http-principal", Unit::Text),
            }
        }
    }

    /// Hadoop reads these in any case.
    fn word(&mut self, name: &str, key: &str) -> Option<String> {
        let word = self.get(name)?.to_lowercase();
        self.set(name, key, word.as_str());
        Some(word)
    }

    fn proxy_users(&mut self, prefix: &str) {
        let names: Vec<_> = self.site.properties.names(prefix).map(String::from).collect();
        for name in names {
            // A user's name may hold dots.
            if let Some((user, key @ ("hosts" | "users" | "groups"))) =
                name[prefix.len()..].rsplit_once('.')
            {
                let allowed = nested(key, list(&self.get(&name).unwrap_or_default()).into());
                self.set(
                    &name,
                    "security.proxy-users",
                    Table::from_iter([(user.into(), allowed.into())]),
                );
            }
        }
    }
}
