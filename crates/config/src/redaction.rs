//! Settings that may be shown to outsiders. Creel's own secrets are in files, which this only names.

use toml::{Table, Value};

const HIDDEN: &str = "(hidden)";
/// A plugin's settings and a container's environment may hold anything.
const OPAQUE_TABLES: [&str; 3] = ["settings", "environment", "headers"];
const SECRET_WORDS: [&str; 5] = ["secret", "password", "token", "credential", "key"];

pub(crate) fn redact(mut settings: Table) -> String {
    settings.iter_mut().for_each(|(key, value)| redact_value(key, value, false));
    settings.to_string()
}

fn redact_value(key: &str, value: &mut Value, opaque: bool) {
    match value {
        Value::Table(table) => {
            let opaque = opaque || OPAQUE_TABLES.contains(&key);
            table.iter_mut().for_each(|(key, value)| redact_value(key, value, opaque));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(key, item, opaque)),
        _ if opaque || names_a_secret(key) => *value = HIDDEN.into(),
        Value::String(text) => *text = without_credentials(text),
        _ => {}
    }
}

fn names_a_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    !key.ends_with("-file") && SECRET_WORDS.iter().any(|word| key.contains(word))
}

/// Of a URL, only the scheme and host are safe: a user, a path or a query may be the credential.
fn without_credentials(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let (authority, below) = rest.split_once(['/', '?', '#']).unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    match below {
        "" => format!("{scheme}://{host}"),
        // What looks like the host may be the start of a password that has a slash in it.
        _ if below.contains('@') => format!("{scheme}://{HIDDEN}"),
        _ => format!("{scheme}://{host}/{HIDDEN}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_wherever_they_are_written_and_the_rest_stays() {
        let written = r#"
            secret-file = "/etc/creel/shared"
            limits.active-apps = 7
            files.s3 = { Access-Key = "hunter2", endpoints = ["https://ann:hunter2@s3.example"] }
            odd = ["ldap://ann:hunter2/x@ldap.example", "http://a.example/?as=ann@hunter2"]
            [[plugins.admission]]
            use = "rules"
            settings = { pin = 2222, nested = [{ word = "hunter2" }] }
            capabilities.http.hook.url = "https://hooks.example/hunter2?also=hunter2"
        "#;
        let shown = redact(written.parse().unwrap());
        assert!(!shown.contains("hunter2") && !shown.contains("2222"), "{shown}");
        for kept in ["/etc/creel/shared", "= 7", "https://s3.example", "hooks.example", "rules"] {
            assert!(shown.contains(kept), "{kept} is missing from {shown}");
        }
    }
}
