//! Calls that walk over apps, nodes or queues.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use creel_api::overview::{AGE_BUCKET_MINUTES, GetLiveQueues, GetOverview, Overview, QueuesWanted};
use creel_api::search::{FindNodes, Findings, FoundNodes, NodeSearch, Survey, SurveyApps};
use creel_daemon::{now, scan};
use creel_model::{AppReport, AppState, NodeState, Time, Utilisation, YarnError};
use creel_protocol::Dispatcher;
use creel_queues::{LiveQueues, lineage};

use super::Service;
use crate::lifecycle::shelf_life;
use crate::snapshot::Snapshot;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<SurveyApps, _>(async |service, _, (survey, skipped)| {
            service.survey(survey, skipped).await
        })
        .on::<FindNodes, _>(async |service, _, search| service.find_nodes(search).await)
        .on::<GetOverview, _>(async |service, _, ()| Ok(service.overview().await))
        .on::<GetLiveQueues, _>(async |service, _, wanted| service.live_queues(wanted).await)
}

impl Service {
    /// Leaves out the apps that ended in the `skipped` span.
    pub(super) async fn survey(
        &self,
        survey: Survey,
        skipped: Option<Range<Time>>,
    ) -> Result<Findings<AppReport>, YarnError> {
        let (seen, skipped) = (self.core.snapshot(), skipped.unwrap_or_default());
        let walk = move || {
            let apps = seen.apps.values().map(|app| &app.report);
            survey.run(apps.filter(|app| app.finished.is_none_or(|end| !skipped.contains(&end))))
        };
        scan(walk).await
    }

    pub(super) async fn find_nodes(&self, search: NodeSearch) -> Result<FoundNodes, YarnError> {
        let seen = self.core.snapshot();
        scan(move || search.run(seen.nodes.values().map(AsRef::as_ref))).await
    }

    pub(super) async fn live_queues(
        &self,
        wanted: QueuesWanted,
    ) -> Result<Arc<LiveQueues>, YarnError> {
        match wanted {
            QueuesWanted::Only(paths) => Ok(self.core.snapshot().live_queues.only(&paths).into()),
            QueuesWanted::All => Ok(self.core.snapshot().live_queues.clone()),
            QueuesWanted::AllWithUsers => {
                let mut last = self.queues_with_users.lock().await;
                if last.0 <= now() {
                    let fresh = self.core.ask(|manager, _| manager.queues_with_users()).await?;
                    *last = (now() + shelf_life(&fresh), fresh.into());
                }
                Ok(last.1.clone())
            }
        }
    }

    pub(super) async fn overview(&self) -> Overview {
        let (seen, status, backlog) = (self.core.snapshot(), self.status(), self.core.backlog());
        let walk = move || {
            let mut utilisation = Utilisation::default();
            for node in seen.nodes.values().filter(|node| node.state == NodeState::Running) {
                utilisation.memory_mb += node.machine_utilisation.memory_mb;
                utilisation.millicores += node.machine_utilisation.millicores;
            }
            Overview {
                status,
                nodes: seen.cluster_metrics(),
                utilisation,
                backlog,
                ages: ages(&seen, now()),
            }
        };
        scan(walk).await
    }
}

fn ages(seen: &Snapshot, now: Time) -> BTreeMap<String, [u32; 4]> {
    let mut ages = BTreeMap::<&str, [u32; 4]>::new();
    for app in
        seen.apps.values().map(|app| &app.report).filter(|app| app.state == AppState::Running)
    {
        let minutes = (now - app.launched.unwrap_or(app.submitted)).as_secs() / 60;
        let bucket = AGE_BUCKET_MINUTES.partition_point(|least| *least <= minutes) - 1;
        lineage(&app.queue).for_each(|queue| ages.entry(queue).or_default()[bucket] += 1);
    }
    ages.into_iter().map(|(queue, counts)| (queue.into(), counts)).collect()
}
