//! A service account such as `svc-search` belongs to its team's group.

use creel_sdk::group_mapping::GroupMapping;

/// The fields are the `[settings]` of plugin.toml.
#[derive(serde::Deserialize)]
struct Policy {
    /// Groups that every user is in.
    #[serde(default)]
    everyone: Vec<String>,
}

impl GroupMapping for Policy {
    fn groups(&mut self, _now: u64, user: &str) -> Result<Vec<String>, String> {
        let team = user.strip_prefix("svc-").filter(|team| !team.is_empty());
        Ok(team.map(String::from).into_iter().chain(self.everyone.clone()).collect())
    }
}

creel_sdk::export_group_mapping!(Policy);
