//! `creel subcluster`.

use anyhow::Result;
use creel_api::Api;
use creel_api::views::{Evacuation, Joining, LabelChanges, PlannedMove, Service, SubclusterChange};
use creel_config::Address;
use creel_model::SubclusterKind;

use crate::output::{inert, print_json, print_table};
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
    /// Add it to the running federation, or replace its settings
    Join(Join),
    /// Change the labels that queues' rules and routing policies see
    Label {
        name: String,
        #[arg(value_name = "LABEL=VALUE", value_parser = label, required_unless_present = "remove")]
        set: Vec<(String, String)>,
        /// A label to take off
        #[arg(long, value_name = "LABEL")]
        remove: Vec<String>,
    },
    /// Take it out of the federation, once it has no apps
    Leave { name: String },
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
struct Join {
    name: String,
    /// A manager's RPC address; repeat it for standbys
    #[arg(long = "manager", value_name = "HOST:PORT", required = true)]
    managers: Vec<Address>,
    /// A label, such as region=eu; repeat it for more
    #[arg(long = "label", value_name = "LABEL=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Give it work only while another subcluster is lost
    #[arg(long)]
    standby: bool,
    /// It is an unmodified Hadoop cluster, whose managers are ResourceManagers
    #[arg(long)]
    hadoop: bool,
    /// Each ResourceManager's address for ApplicationMasters [default: its port 8030]
    #[arg(long = "scheduler", value_name = "HOST:PORT", requires = "hadoop")]
    schedulers: Vec<Address>,
    /// Without Kerberos: the Hadoop administrator whom the router calls as
    #[arg(long, requires = "hadoop")]
    user: Option<String>,
    /// With Kerberos: the ResourceManagers' principal
    #[arg(long, requires = "hadoop")]
    principal: Option<String>,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (label, value) =
        text.split_once('=').ok_or("write a label and its value, as in region=eu")?;
    Ok((label.trim().into(), value.trim().into()))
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
            Action::Join(join) => join.run(&api).await,
            Action::Label { name, set, remove } => {
                let removed = remove.into_iter().map(|label| (label, None));
                let labels = removed.chain(set.into_iter().map(|(label, it)| (label, Some(it))));
                let changes = LabelChanges { labels: labels.collect() };
                api.post(&["subclusters", &name, "labels"], &changes).await?;
                eprintln!("The labels of {name} are changed.");
                Ok(())
            }
            Action::Leave { name } => {
                api.post(&["subclusters", &name, "leave"], &()).await?;
                eprintln!("{name} has left the federation.");
                Ok(())
            }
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

impl Join {
    async fn run(self, api: &Api) -> Result<()> {
        let Self { name, managers, labels, standby, hadoop, schedulers, user, principal } = self;
        let written = |addresses: Vec<Address>| addresses.iter().map(Address::to_string).collect();
        let joining = Joining {
            kind: if hadoop { SubclusterKind::Hadoop } else { SubclusterKind::Creel },
            managers: written(managers),
            schedulers: written(schedulers),
            labels: labels.into_iter().collect(),
            user,
            principal,
            standby,
        };
        api.post(&["subclusters", &name, "join"], &joining).await?;
        let joined = api.subclusters().await?.into_iter().find(|it| it.name == name);
        match joined.and_then(|it| it.problem) {
            Some(problem) => eprintln!("{name} has joined, and is not ready: {}", inert(&problem)),
            None => eprintln!("{name} has joined."),
        }
        Ok(())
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
