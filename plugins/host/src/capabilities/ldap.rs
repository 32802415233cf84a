use ldap3::{LdapConnAsync, LdapConnSettings, LdapError, Scope, SearchEntry, ldap_escape};
use url::Url;

use super::files::read_secret;
use super::install_cryptography;
use super::waiting::block_on;
use crate::LdapDirectory;
use crate::bindings::ldap::{Entry, Host};
use crate::sandbox::State;

/// The names and values that one search may return.
const MAX_RESULT_BYTES: usize = 1 << 20;

/// A filter with its arguments filled in.
const MAX_FILTER_BYTES: usize = 4096;

/// Bounds the depth to which the client recurses as it parses a filter.
const MAX_FILTER_TERMS: usize = 64;

#[derive(Clone)]
pub(super) struct Directory(LdapDirectory);

impl Host for State {
    fn search(
        &mut self,
        filter: String,
        arguments: Vec<String>,
        attributes: Vec<String>,
    ) -> Result<Vec<Entry>, String> {
        let directory = self.granted.ldap.clone().ok_or("no LDAP directory is granted")?;
        let filter = fill(&filter, &arguments)?;
        let (url, patience) = (directory.0.url.clone(), self.waiting_left);
        self.wait_for(move || block_on(patience, directory.search(&filter, attributes)))
            .map_err(|problem| format!("the directory at {url}: {problem}"))
    }
}

/// In one pass, so that an argument which looks like `{1}` stays as it is.
fn fill(template: &str, arguments: &[String]) -> Result<String, String> {
    let mut pieces = template.split('{');
    let mut filter = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (argument, rest) = piece
            .split_once('}')
            .and_then(|(index, rest)| Some((arguments.get(index.parse::<usize>().ok()?)?, rest)))
            .ok_or_else(|| format!("the filter {template:?} has a {{ that names no argument"))?;
        filter.extend([&*ldap_escape(argument), rest]);
        if filter.len() > MAX_FILTER_BYTES {
            break;
        }
    }
    if filter.len() > MAX_FILTER_BYTES || filter.matches('(').count() > MAX_FILTER_TERMS {
        return Err(format!(
            "a filter may have {MAX_FILTER_BYTES} bytes and {MAX_FILTER_TERMS} terms"
        ));
    }
    Ok(filter)
}

impl Directory {
    pub(super) fn new(grant: &LdapDirectory) -> Result<Self, String> {
        let url = Url::parse(&grant.url).ok();
        if !url.is_some_and(|url| url.has_host() && matches!(url.scheme(), "ldap" | "ldaps")) {
            return Err(format!("{:?} is not a URL such as \"ldaps://host\"", grant.url));
        }
        if grant.bind_dn.is_some() != grant.password_file.is_some() {
            return Err("set both bind-dn and password-file, or neither".into());
        }
        install_cryptography();
        Ok(Self(grant.clone()))
    }

    async fn search(&self, filter: &str, attributes: Vec<String>) -> Result<Vec<Entry>, String> {
        let Self(grant) = self;
        let failed = |step: &'static str| move |error: LdapError| format!("cannot {step}: {error}");
        let settings = LdapConnSettings::new().set_starttls(grant.start_tls);
        let (connection, mut ldap) =
            LdapConnAsync::with_settings(settings, &grant.url).await.map_err(failed("connect"))?;
        tokio::spawn(connection.drive());
        if let (Some(name), Some(password_file)) = (&grant.bind_dn, &grant.password_file) {
            let bound = ldap.simple_bind(name, &read_secret(password_file)?).await;
            bound.and_then(|outcome| outcome.success()).map_err(failed("bind"))?;
        }
        let search = ldap.streaming_search(&grant.base, Scope::Subtree, filter, attributes);
        let mut results = search.await.map_err(failed("search"))?;
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while let Some(found) = results.next().await.map_err(failed("search"))? {
            // A referral names another server, which is not granted.
            if found.is_ref() || found.is_intermediate() {
                continue;
            }
            let SearchEntry { dn, attrs, .. } = SearchEntry::construct(found);
            let texts = attrs.iter().flat_map(|(name, values)| values.iter().chain([name]));
            bytes += texts.chain([&dn]).map(|text| size_of::<String>() + text.len()).sum::<usize>();
            if bytes > MAX_RESULT_BYTES {
                return Err(format!("the search found over {} MiB", MAX_RESULT_BYTES >> 20));
            }
            entries.push(Entry { dn, attributes: attrs.into_iter().collect() });
        }
        results.finish().await.success().map_err(failed("search"))?;
        Ok(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::fill;

    #[test]
    fn an_argument_can_only_be_a_value() {
        let arguments = ["*)(uid={1}\\\0".into(), "b".into()];
        let filter = fill("(|(uid={0})(cn={1}))", &arguments).unwrap();
        assert_eq!(filter, r"(|(uid=\2a\29\28uid={1}\5c\00)(cn=b))");
        assert!(fill("(uid={2})", &arguments).unwrap_err().contains("names no argument"));
        assert!(fill("(uid={0})", &["a".repeat(5000)]).unwrap_err().contains("4096 bytes"));
    }
}
