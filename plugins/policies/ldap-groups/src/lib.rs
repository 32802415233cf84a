//! Finds the user's entry in an LDAP directory, then the groups that list it.

use creel_sdk::group_mapping::GroupMapping;
use creel_sdk::ldap::{self, Entry};
use serde::Deserialize;

const GROUP_ID: &str = "gidNumber";

#[derive(Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct LdapGroups {
    /// `{0}` is the user's name.
    user_filter: String,
    /// `{0}` is the user's name, `{1}` the name of the entry, and `{2}` its `gidNumber`.
    group_filter: String,
    name_attribute: String,
}

impl Default for LdapGroups {
    fn default() -> Self {
        let primary = "(&(objectClass=posixGroup)(gidNumber={2}))";
        Self {
            user_filter: "(uid={0})".into(),
            group_filter: format!(
                "(|(memberUid={{0}})(member={{1}})(uniqueMember={{1}}){primary})"
            ),
            name_attribute: "cn".into(),
        }
    }
}

fn value<'a>(entry: &'a Entry, attribute: &str) -> Option<&'a String> {
    let mut attributes = entry.attributes.iter();
    attributes.find(|(name, _)| name.eq_ignore_ascii_case(attribute))?.1.first()
}

impl GroupMapping for LdapGroups {
    fn groups(&mut self, _: u64, user: &str) -> Result<Vec<String>, String> {
        let found = ldap::search(&self.user_filter, &[user.into()], &[GROUP_ID.into()])?;
        let entry = match &found[..] {
            [] => return Ok(Vec::new()),
            [entry] => entry,
            _ => return Err(format!("{} entries match {user:?}; narrow user-filter", found.len())),
        };
        let primary = value(entry, GROUP_ID);
        let arguments = [user.into(), entry.dn.clone(), primary.cloned().unwrap_or_default()];
        let attributes = [self.name_attribute.clone(), GROUP_ID.into()];
        let groups = ldap::search(&self.group_filter, &arguments, &attributes)?;
        let mut names = Vec::new();
        for group in &groups {
            let name = value(group, &self.name_attribute).ok_or_else(|| {
                format!("{} has no {}; change name-attribute", group.dn, self.name_attribute)
            })?;
            names.push((primary.is_none() || value(group, GROUP_ID) != primary, name.clone()));
        }
        names.sort();
        Ok(names.into_iter().map(|(_, name)| name).collect())
    }
}

creel_sdk::export_group_mapping!(LdapGroups);
