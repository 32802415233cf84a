//! `creel apps`, `queues`, `nodes` and `subclusters`.

use std::time::Duration;

use anyhow::Result;
use creel_api::Api;
use creel_api::views::{App, FailoverHold, Node, Queue, Subcluster, SubclusterState};
use creel_model::{Mebibytes, Resource};
use serde::Serialize;

use crate::output::{inert, print_json, print_table};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub async fn apps(self) -> Result<()> {
        let header = [
            "ID",
            "NAME",
            "USER",
            "QUEUE",
            "SUBCLUSTER",
            "STATE",
            "FINAL STATUS",
            "CONTAINERS",
            "TIME",
        ];
        self.show(&self.partial_view().await?.apps().await?, header, app_row)
    }

    pub async fn queues(self) -> Result<()> {
        let header = [
            "SUBCLUSTER",
            "QUEUE",
            "STATE",
            "GUARANTEED",
            "MAXIMUM",
            "USED",
            "PENDING",
            "RUNNING APPS",
            "PENDING APPS",
        ];
        self.show(&self.partial_view().await?.queues().await?, header, queue_row)
    }

    pub async fn nodes(self) -> Result<()> {
        let header = [
            "ID",
            "SUBCLUSTER",
            "STATE",
            "RACK",
            "LABEL",
            "CONTAINERS",
            "MEMORY",
            "VCORES",
            "VERSION",
            "HEALTH",
        ];
        self.show(&self.partial_view().await?.nodes().await?, header, node_row)
    }

    pub async fn subclusters(self) -> Result<()> {
        let header = [
            "NAME",
            "STATE",
            "KIND",
            "NODES",
            "MEMORY",
            "VCORES",
            "RUNNING APPS",
            "PENDING APPS",
            "VERSION",
            "LABELS",
            "PROBLEM",
        ];
        let api = self.target.api()?;
        if api.get::<FailoverHold>(&["failover"]).await?.held {
            eprintln!("Failover is held; `creel failover resume` lifts that.");
        }
        self.show(&api.subclusters().await?, header, subcluster_row)
    }

    /// Says what a list will lack.
    pub(super) async fn partial_view(&self) -> Result<Api> {
        let api = self.target.api()?;
        for Subcluster { name, state, problem, .. } in api.subclusters().await? {
            if let (SubclusterState::Unreachable | SubclusterState::Lost, Some(problem)) =
                (state, problem)
            {
                eprintln!(
                    "warning: subcluster {name} is not answering, so this list is partial: {}",
                    inert(&problem)
                );
            }
        }
        Ok(api)
    }

    pub(super) fn show<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        header: [&str; N],
        row: fn(&T) -> [String; N],
    ) -> Result<()> {
        if self.json { print_json(&items) } else { print_table(header, items.iter().map(row)) }
    }
}

fn app_row(app: &App) -> [String; 9] {
    let lasted = app.finished.unwrap_or_else(creel_daemon::now) - app.submitted;
    [
        app.id.to_string(),
        app.name.clone(),
        app.user.clone(),
        app.queue.clone(),
        app.subcluster.clone(),
        app.state.to_string(),
        app.final_status.to_string(),
        app.containers.to_string(),
        humantime::format_duration(Duration::from_secs(lasted.as_secs())).to_string(),
    ]
}

fn queue_row(Queue { subcluster, report: queue, global }: &Queue) -> [String; 9] {
    let share = |share: f64, amount: &Resource, whole: Option<&Resource>| {
        let whole = whole.map(|whole| format!(" of a global {}", Mebibytes(whole.memory_mb)));
        let (percent, amount) = (share * 100.0, Mebibytes(amount.memory_mb));
        format!("{percent:.1}% ({amount}{})", whole.unwrap_or_default())
    };
    [
        subcluster.clone(),
        queue.path.clone(),
        queue.state.to_string(),
        share(queue.guaranteed_share, &queue.guaranteed, global.as_ref().map(|it| &it.guaranteed)),
        share(queue.maximum_share, &queue.maximum, global.as_ref().map(|it| &it.maximum)),
        queue.used.to_string(),
        queue.pending.to_string(),
        queue.running_apps.to_string(),
        queue.pending_apps.to_string(),
    ]
}

fn node_row(node: &Node) -> [String; 10] {
    let [memory, vcores] = use_of(&node.used, &node.capacity);
    [
        node.id.to_string(),
        node.subcluster.clone(),
        node.state.to_string(),
        node.rack.clone(),
        node.label.clone().unwrap_or_default(),
        node.containers.to_string(),
        memory,
        vcores,
        node.version.clone(),
        node.health_report.clone(),
    ]
}

fn subcluster_row(subcluster: &Subcluster) -> [String; 11] {
    let labels = subcluster.labels.iter().map(|(label, value)| format!("{label}={value}"));
    let [memory, vcores] = use_of(&subcluster.used, &subcluster.capacity);
    [
        subcluster.name.clone(),
        subcluster.state.to_string(),
        format!("{:?}", subcluster.kind),
        subcluster.nodes.to_string(),
        memory,
        vcores,
        subcluster.running_apps.to_string(),
        subcluster.pending_apps.to_string(),
        subcluster.version.clone().unwrap_or_default(),
        labels.collect::<Vec<_>>().join(" "),
        subcluster.problem.clone().unwrap_or_default(),
    ]
}

fn use_of(used: &Resource, capacity: &Resource) -> [String; 2] {
    [
        format!("{} of {}", Mebibytes(used.memory_mb), Mebibytes(capacity.memory_mb)),
        format!("{} of {}", used.vcores, capacity.vcores),
    ]
}
