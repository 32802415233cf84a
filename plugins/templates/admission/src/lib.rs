//! Only some groups may tag an app `urgent`, and such an app gets a higher priority.

use creel_sdk::App;
use creel_sdk::admission::{Admission, Amendment, Verdict};

/// The fields are the `[settings]` of plugin.toml.
#[derive(serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Policy {
    #[serde(default)]
    urgent_groups: Vec<String>,
}

impl Admission for Policy {
    fn admit(&mut self, _now: u64, app: &App) -> Verdict {
        if !app.tags.iter().any(|tag| tag == "urgent") {
            Verdict::Allow
        } else if app.groups.iter().any(|group| self.urgent_groups.contains(group)) {
            Verdict::Amend(Amendment { priority: Some(10), ..Amendment::NONE })
        } else {
            Verdict::Deny(format!("{} may not submit urgent apps; remove the tag", app.user))
        }
    }
}

creel_sdk::export_admission!(Policy);
