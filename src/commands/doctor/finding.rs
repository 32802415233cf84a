//! What a check found, and how that is printed.

use std::fmt::Display;
use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::output::inert;

/// For any one check. Those of a host run side by side, as do those of a deployment.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Ok,
    Warning,
    Failure,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

pub fn ok(message: impl Display) -> Verdict {
    Verdict { level: Level::Ok, message: message.to_string(), fix: None }
}

pub fn warning(cause: impl Display, fix: impl Display) -> Verdict {
    Verdict { level: Level::Warning, ..failure(cause, fix) }
}

pub fn failure(cause: impl Display, fix: impl Display) -> Verdict {
    // The alternate form of an error has its causes.
    Verdict { level: Level::Failure, message: format!("{cause:#}"), fix: Some(fix.to_string()) }
}

/// The troubles or, if there are none, the good news.
pub fn or_ok(troubles: impl IntoIterator<Item = Verdict>, news: impl Display) -> Vec<Verdict> {
    let troubles: Vec<_> = troubles.into_iter().collect();
    if troubles.is_empty() { vec![ok(news)] } else { troubles }
}

#[derive(Serialize)]
pub struct Finding {
    check: &'static str,
    #[serde(flatten)]
    pub verdict: Verdict,
}

pub fn findings(check: &'static str, verdicts: Vec<Verdict>) -> Vec<Finding> {
    verdicts.into_iter().map(|verdict| Finding { check, verdict }).collect()
}

pub async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(PATIENCE, work).await.ok();
    outcome.with_context(|| format!("no answer came in {PATIENCE:?}"))?
}

pub fn print(findings: &[Finding]) -> Result<()> {
    for Finding { check, verdict: Verdict { level, message, fix } } in findings {
        let level = match level {
            Level::Ok => "ok",
            Level::Warning => "warning",
            Level::Failure => "FAILURE",
        };
        let fix = fix.iter().map(|fix| format!("\nFix: {fix}")).collect::<String>();
        let lead = format!("{level:9}{check:14}");
        let text = inert(&format!("{}{fix}", message.trim_end()));
        writeln!(stdout(), "{lead}{}", text.replace('\n', &format!("\n{:1$}", "", lead.len())))?;
    }
    Ok(())
}
