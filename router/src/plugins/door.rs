//! Where calls from users meet the gate.

use creel_api::member::{Delivery, Past};
use creel_daemon::now;
use creel_model::{ErrorKind, Submission, YarnError};
use creel_releases::Passed;

use crate::Router;
use crate::member::Member;
use crate::placement::NONE_ALLOWED;

impl Router {
    /// The submission as the gate leaves it, and the subclusters that may take it, best first.
    pub(crate) async fn pass_gate(
        &self,
        user: &str,
        submission: Submission,
    ) -> Result<(Delivery, Vec<&Member>), YarnError> {
        let gate = &self.plugins.gate;
        let mut asked = Delivery {
            submission,
            user: user.into(),
            groups: Vec::new(),
            submitted: now(),
            past: Past::default(),
        };
        asked.check()?;

        // A canary decides for the apps that are bound for its subcluster, so routing goes first.
        let (canaries, mut early) = (gate.canary_subclusters(), Vec::new());
        if !canaries.is_empty() {
            asked.groups = gate.groups_or_none(user).await;
            early = self.first_homes(&asked).await?;
        }
        let bound_for = early.first().copied().filter(|first| canaries.contains(&first.name));
        let name = bound_for.map(|member| member.name.as_str());
        let Passed { groups, submission } = gate.pass(user, asked.submission.clone(), name).await?;

        let is_amended = submission != asked.submission;
        let delivery = Delivery { submission, groups, ..asked };
        if is_amended {
            delivery.check()?;
        }
        let candidates = match bound_for {
            Some(member) if !is_amended => vec![member],
            None if !is_amended && !early.is_empty() => early,
            _ => {
                let mut homes = self.first_homes(&delivery).await?;
                homes.retain(|home| name.is_none_or(|only| home.name == only));
                homes
            }
        };
        if candidates.is_empty() {
            let id = delivery.submission.id;
            return Err(ErrorKind::Refused.because(format!(
                "{NONE_ALLOWED}; `creel plugin explain {id}` shows what it was told"
            )));
        }
        Ok((delivery, candidates))
    }
}
