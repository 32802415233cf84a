//! The admission chain.

use creel_daemon::now;
use creel_model::{ErrorKind, Submission, YarnError};
use creel_policy::{AdmissionRequest, App, Verdict};

use super::Gate;
use super::runner::Runner;

impl Gate {
    /// Each link sees the amendments of those before it, and the first refusal ends the chain.
    pub(super) async fn admit(
        &self,
        mut submission: Submission,
        user: &str,
        groups: &[String],
        bound_for: Option<&str>,
    ) -> Result<Submission, YarnError> {
        let app = submission.id;
        for link in self.admission.seats().iter() {
            let question =
                AdmissionRequest { now: now(), app: App::new(&submission, user, groups) };
            let Some(runner) = link.canary_of(bound_for).or(link.live.first()) else {
                self.second_opinion(app, link.shadow(), &question, &Verdict::Allow);
                continue;
            };
            let verdict = self.consult(app, runner, &question).await.map_err(|fault| {
                let cause = format!("{fault}; ask an administrator to look at `creel plugin list`");
                refuse(runner, format!("{app} is refused, since it cannot be checked: {cause}"))
            })?;
            self.second_opinion(app, link.shadow(), &question, &verdict);
            match verdict {
                Verdict::Allow => {}
                Verdict::Amend(amendment) => amendment.apply(&mut submission),
                Verdict::Deny(reason) => {
                    let name = &runner.loaded.release.name;
                    let message = format!("{app} is denied by the policy {name:?}: {reason}");
                    return Err(refuse(runner, message));
                }
            }
        }
        Ok(submission)
    }
}

fn refuse(by: &Runner<AdmissionRequest>, message: String) -> YarnError {
    by.loaded.note_denial();
    ErrorKind::Refused.because(message)
}
