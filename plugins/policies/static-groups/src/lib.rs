//! Reads groups from the file granted as `groups`: TOML lines such as `alice = ["eng", "ops"]`.
//! An edit takes effect with the next look-up.

use std::collections::BTreeMap;

use creel_sdk::files;
use creel_sdk::group_mapping::GroupMapping;

#[derive(Default)]
struct StaticGroups {
    /// The text that `groups` was parsed from.
    text: String,
    groups: BTreeMap<String, Vec<String>>,
}

impl GroupMapping for StaticGroups {
    fn groups(&mut self, _: u64, user: &str) -> Result<Vec<String>, String> {
        let text = files::read("groups")?;
        if text != self.text {
            self.groups = toml::from_str(&text).map_err(|error| {
                format!("each line of the groups file must be like \"j.doe\" = [\"eng\"]: {error}")
            })?;
            self.text = text;
        }
        Ok(self.groups.get(user).cloned().unwrap_or_default())
    }
}

creel_sdk::no_settings!(StaticGroups);
creel_sdk::export_group_mapping!(StaticGroups);
