//! Limits what a submission may ask for, queue by queue. An ApplicationMaster that is too large is
//! denied; a lifetime or a number of attempts that is too large, or unset, is cut to the limit.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use creel_sdk::App;
use creel_sdk::admission::{Admission, Amendment, Verdict};
use serde::Deserialize;

#[derive(Deserialize)]
struct SizeLimits {
    queues: BTreeMap<String, Limits>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Limits {
    master_memory: Option<Mebibytes>,
    master_vcores: Option<u64>,
    #[serde(with = "humantime_serde")]
    lifetime: Option<Duration>,
    attempts: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Mebibytes(u64);

impl TryFrom<String> for Mebibytes {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match parse_size::Config::new().with_binary().parse_size(text.trim()) {
            Ok(bytes) if bytes >= 1 << 20 => Ok(Self(bytes >> 20)),
            _ => Err(format!("{text:?} is not a memory size such as \"512MiB\" or \"8GiB\"")),
        }
    }
}

/// Whether `asked` names the queue at `path` or one below it. Either may leave out `root.`,
/// and a submitter may give a leaf's last name alone.
fn covers(path: &str, asked: &str) -> bool {
    let [path, asked] = [path, asked].map(|name| name.strip_prefix("root.").unwrap_or(name));
    let below =
        asked.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    path == "root" || below || path.rsplit('.').next() == Some(asked)
}

/// The lowest of `limits`, if `asked` is unset or above it.
fn cut<T: Ord + Copy>(asked: Option<T>, limits: impl Iterator<Item = T>) -> Option<T> {
    limits.min().filter(|limit| asked.is_none_or(|asked| asked > *limit))
}

impl Admission for SizeLimits {
    fn admit(&mut self, _: u64, app: &App) -> Verdict {
        let applying = || self.queues.iter().filter(|(path, _)| covers(path, &app.queue));
        for (path, limits) in applying() {
            let memory = (app.size.memory_mb, limits.master_memory.map(|size| size.0), "MiB");
            for (asked, limit, unit) in [memory, (app.size.vcores, limits.master_vcores, "vcores")]
            {
                if let Some(limit) = limit.filter(|limit| asked > *limit) {
                    return Verdict::Deny(format!(
                        "the ApplicationMaster asks for {asked} {unit}, and queue {path} allows \
                         {limit}; ask for less, or use another queue"
                    ));
                }
            }
        }
        let lifetimes =
            applying().filter_map(|(_, it)| Some(it.lifetime?.as_millis().max(1) as u64));
        let attempts = applying().filter_map(|(_, it)| Some(it.attempts?.get()));
        match (cut(app.lifetime_ms, lifetimes), cut(app.max_attempts, attempts)) {
            (None, None) => Verdict::Allow,
            (lifetime_ms, max_attempts) => {
                Verdict::Amend(Amendment { lifetime_ms, max_attempts, ..Amendment::NONE })
            }
        }
    }
}

creel_sdk::export_admission!(SizeLimits);
