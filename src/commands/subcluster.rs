//! `creel subcluster`.

use anyhow::Result;
use creel_api::Api;
use creel_api::views::{Evacuation, PlannedMove, Service, SubclusterChange};

use crate::output::{print_json, print_table};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send it no new apps; those that it has run on
    Drain(Order),
    /// Drain it, and restart its apps in other subclusters
    Evacuate(Order),
    /// Put it back in service
    Restore(Order),
    /// Make its standby manager the active one; running work goes on
    Handover { name: String },
    /// Change its circuit breaker while it runs
    Limit {
        name: String,
        /// The most accepted and running apps; leave it out to go back to `limits.active-apps`
        #[arg(long, value_name = "N")]
        active_apps: Option<usize>,
    },
}

#[derive(clap::Args)]
struct Order {
    name: String,
    /// Show what would move where, and whether it fits, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let api = self.target.api()?;
        match self.action {
            Action::Drain(order) => order.give(&api, Service::Drained).await,
            Action::Evacuate(order) => order.give(&api, Service::Evacuated).await,
            Action::Restore(order) => order.give(&api, Service::Serving).await,
            Action::Handover { name } => {
                api.post(&["subclusters", &name, "handover"], &()).await?;
                eprintln!("Another manager leads {name}.");
                Ok(())
            }
            Action::Limit { name, active_apps } => {
                api.post(&["subclusters", &name], &SubclusterChange::ActiveApps(active_apps))
                    .await?;
                let limit =
                    active_apps.map_or("`limits.active-apps`".into(), |limit| limit.to_string());
                eprintln!(
                    "The limit on active apps in {name} is {limit}, from its next lease renewal."
                );
                Ok(())
            }
        }
    }
}

impl Order {
    async fn give(self, api: &Api, service: Service) -> Result<()> {
        let name = &self.name;
        let mut plan: Evacuation = api.get(&["subclusters", name, "evacuation"]).await?;
        if service != Service::Evacuated {
            plan = Evacuation { apps: Vec::new(), fits: true };
        }
        if !self.dry_run {
            api.post(&["subclusters", name], &SubclusterChange::Service(service)).await?;
        }
        if self.json {
            print_json(&plan)?;
        } else if !plan.apps.is_empty() {
            print_table(["ID", "USER", "QUEUE", "NEEDS", "TO", "NOTE"], plan.apps.iter().map(row))?;
        }
        let moving = plan.apps.iter().filter(|app| app.to.is_some()).count();
        let state = match service {
            Service::Serving => "in service".into(),
            Service::Drained => "drained: no new apps, and none moved".into(),
            Service::Evacuated if plan.fits => {
                format!("evacuated: {moving} to move, with room for all")
            }
            Service::Evacuated => {
                format!("evacuated: {moving} to move, and some will wait for room")
            }
        };
        eprintln!("{name} {} {state}.", if self.dry_run { "would be" } else { "is" });
        Ok(())
    }
}

fn row(app: &PlannedMove) -> [String; 6] {
    let note = match &app.stays_because {
        Some(anchor) => format!("stays: {anchor}"),
        None if app.fits => "fits".into(),
        None => "will wait for room".into(),
    };
    [
        app.id.to_string(),
        app.user.clone(),
        app.queue.clone(),
        app.needs.to_string(),
        app.to.clone().unwrap_or_default(),
        note,
    ]
}
