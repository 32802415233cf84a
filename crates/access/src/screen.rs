//! What is left of an app's report for someone who may not view it.

use creel_model::{AppReport, AppUsage};

use crate::Guard;
use crate::decision::Right;
use crate::party::Party;

impl Guard {
    /// For each app in turn, whether `party` may view it.
    pub(crate) async fn may_view(&self, party: &Party, apps: &[&AppReport]) -> Vec<bool> {
        let hearing = self.hear(party);
        let is_own =
            |app: &AppReport| party.user() == Some(app.user.as_str()) || hearing.acts_for(app.id);
        let mut verdicts: Vec<_> = apps.iter().map(|app| is_own(app)).collect();
        if !verdicts.contains(&false) || hearing.oversees().await {
            return vec![true; apps.len()];
        }
        if party.user().is_some() {
            let others: Vec<_> = apps.iter().copied().filter(|app| !is_own(app)).collect();
            let mut found = self.records.look_up_listed(&others).await.into_iter();
            for verdict in &mut verdicts {
                if !*verdict && let Some(ownership) = found.next() {
                    *verdict = hearing.has(Right::View, &ownership).await;
                }
            }
        }
        verdicts
    }

    pub(crate) async fn screen(&self, party: &Party, apps: Vec<&mut AppReport>) {
        let seen: Vec<_> = apps.iter().map(|app| &**app).collect();
        let verdicts = self.may_view(party, &seen).await;
        apps.into_iter().zip(verdicts).filter(|(_, may)| !may).for_each(|(app, _)| blank(app));
    }
}

/// Keeps what YARN keeps. Every field is named, so that a new one must be put on one side.
fn blank(app: &mut AppReport) {
    let AppReport {
        id: _,
        name: _,
        app_type: _,
        user: _,
        queue: _,
        priority: _,
        tags: _,
        state: _,
        final_status: _,
        submitted: _,
        launched: _,
        finished: _,
        expires: _,
        unmanaged: _,
        label: _,
        master_label: _,
        diagnostics,
        progress,
        usage,
        attempt,
        master_place,
        master_host,
        master_port,
        tracking_url,
        tracking_link,
        master_token,
        client_token,
    } = app;
    (*diagnostics, *progress, *usage) = ("N/A".into(), 0.0, AppUsage::default());
    (*attempt, *master_place, *master_host, *master_port) = (None, None, None, None);
    (*tracking_url, *tracking_link, *master_token, *client_token) = (None, None, None, None);
}
