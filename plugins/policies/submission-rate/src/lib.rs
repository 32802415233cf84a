//! Limits how many apps each user may submit in any one period, so that a script gone wrong
//! cannot flood the cluster.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::time::Duration;

use creel_sdk::App;
use creel_sdk::admission::{Admission, Verdict};
use humantime::format_duration;
use serde::Deserialize;

#[derive(Deserialize)]
struct SubmissionRate {
    limit: NonZeroU32,
    #[serde(with = "humantime_serde")]
    per: Duration,
    #[serde(default)]
    exempt: Vec<String>,
    /// For each user, the apps that still count and until when, oldest first.
    #[serde(skip)]
    recent: BTreeMap<String, VecDeque<(String, u64)>>,
    #[serde(skip)]
    next_sweep: u64,
}

impl Admission for SubmissionRate {
    fn admit(&mut self, now: u64, app: &App) -> Verdict {
        if self.exempt.contains(&app.user) {
            return Verdict::Allow;
        }
        let period_end = now.saturating_add(self.per.as_millis() as u64);
        if now >= self.next_sweep {
            self.recent.retain(|_, apps| apps.back().is_some_and(|(_, until)| *until > now));
            self.next_sweep = period_end;
        }
        let apps = self.recent.entry(app.user.clone()).or_default();
        apps.drain(..apps.partition_point(|(_, until)| *until <= now));
        // A client that retries a submission has not made another.
        if apps.iter().any(|(id, _)| *id == app.id) {
            return Verdict::Allow;
        }
        if apps.len() < self.limit.get() as usize {
            apps.push_back((app.id.clone(), period_end));
            return Verdict::Allow;
        }
        let wait =
            format_duration(Duration::from_secs(apps[0].1.saturating_sub(now).div_ceil(1000)));
        let (user, limit, per) = (&app.user, self.limit, format_duration(self.per));
        Verdict::Deny(format!(
            "{user} has reached the limit of {limit} submissions in {per}; try again in {wait}"
        ))
    }
}

creel_sdk::export_admission!(SubmissionRate);
