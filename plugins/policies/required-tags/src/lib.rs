//! Denies apps that lack tags such as `team=search`, which chargeback and audits rely on.

use creel_sdk::App;
use creel_sdk::admission::{Admission, Verdict};
use serde::Deserialize;

#[derive(Deserialize)]
struct RequiredTags {
    keys: Vec<String>,
}

impl Admission for RequiredTags {
    fn admit(&mut self, _: u64, app: &App) -> Verdict {
        // YARN's clients turn tags to lower case.
        let keys = self.keys.iter().map(|key| key.to_lowercase());
        let missing = keys.filter(|key| app.tag(key).is_none_or(str::is_empty));
        let wanted: Vec<String> = missing.map(|key| format!("{key}=VALUE")).collect();
        if wanted.is_empty() {
            return Verdict::Allow;
        }
        let wanted = wanted.join(",");
        Verdict::Deny(format!(
            "the app lacks required tags; add {wanted} (in Spark: --conf spark.yarn.tags={wanted})"
        ))
    }
}

creel_sdk::export_admission!(RequiredTags);
