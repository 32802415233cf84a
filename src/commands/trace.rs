//! `creel trace`: a federation's own load, as input for `creel simulate`.

use std::io::{BufWriter, Write, stdout};

use anyhow::{Context, Result, ensure};
use creel_api::Api;
use creel_api::history::AppHistory;
use creel_model::NodeState;

use crate::target::Target;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Print the nodes and the remembered apps as a trace in SLS JSON
    Export {
        /// Export only this subcluster
        #[arg(long, value_name = "NAME")]
        subcluster: Option<String>,
        #[command(flatten)]
        target: Target,
    },
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let Self::Export { subcluster, target } = self;
        let api = target.api()?;
        let names = match subcluster {
            Some(name) => vec![name],
            None => api.subclusters().await?.into_iter().map(|it| it.name).collect(),
        };
        let mut apps = Vec::new();
        for name in &names {
            let advice = || format!("cannot export {name} (--subcluster picks one to export)");
            apps.extend(history_of(&api, name).await.with_context(advice)?);
        }
        ensure!(!apps.is_empty(), "no application is remembered, so there is nothing to export");
        let mut nodes = api.nodes().await?;
        nodes.retain(|node| node.state == NodeState::Running && names.contains(&node.subcluster));

        let mut out = BufWriter::new(stdout());
        creel_simulator::trace(nodes, apps).try_for_each(|object| writeln!(out, "{object}"))?;
        Ok(out.flush()?)
    }
}

async fn history_of(api: &Api, subcluster: &str) -> Result<Vec<AppHistory>> {
    let mut apps: Vec<AppHistory> = Vec::new();
    loop {
        let page = api.history(subcluster, apps.last().map(|app| app.id)).await?;
        if page.is_empty() {
            return Ok(apps);
        }
        apps.extend(page);
    }
}
