//! `creel plugin deploy`, `promote`, `rollback` and `remove`.

use std::fs;
use std::io::{Read, Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use creel_config::ConfiguredPlugin;
use creel_plugin_host::{Component, MAX_COMPONENT_BYTES, PluginConfig};
use creel_releases::api::{Action, Deployment, Event, Outcome, Selector};
use creel_releases::{Canary, Kind, Scope, Stage};
use serde::Serialize;

use super::inspect::Reporting;
use crate::output::{inert, print_json};

const DEFAULT_MAX_WAIT: Duration = Duration::from_mins(10);
const DEFAULT_MAX_DENIALS: u64 = 10;

#[derive(clap::Args)]
pub struct Deploy {
    /// A component's path, or a bundled plugin's name
    #[arg(value_name = "FILE|NAME")]
    plugin: String,
    /// A TOML file with the plugin's [settings] and [capabilities]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What to call it. An admission plugin replaces the link of its name, or joins the chain's end
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Only compare its answers with the live plugin's
    #[arg(long, conflicts_with = "canary")]
    shadow: bool,
    /// Let it decide for this subcluster alone, until it is promoted
    #[arg(long, value_name = "SUBCLUSTER")]
    canary: Option<String>,
    /// Roll a scheduling canary back if an app or a queue goes unserved for longer [default: 10m]
    #[arg(long, value_name = "TIME", requires = "canary", value_parser = humantime::parse_duration)]
    max_wait: Option<Duration>,
    /// Roll any other canary back if it turns more submissions away [default: 10]
    #[arg(long, value_name = "N", requires = "canary")]
    max_denials: Option<u64>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
struct ScopeArgs {
    /// Scheduling for this subcluster alone
    #[arg(long)]
    subcluster: Option<String>,
    /// Scheduling for this queue and those below it, such as root.etl
    #[arg(long)]
    queue: Option<String>,
}

#[derive(clap::Args)]
pub struct Select {
    /// scheduling, routing, admission or group-mapping
    kind: Kind,
    /// Only a plugin of this name
    name: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    reporting: Reporting,
}

impl From<ScopeArgs> for Scope {
    fn from(ScopeArgs { subcluster, queue }: ScopeArgs) -> Self {
        Self { subcluster, queue }
    }
}

impl Deploy {
    pub async fn run(self) -> Result<()> {
        let component = read_component(&self.plugin)?;
        let deployment = Deployment {
            stage: self.stage(component.kind())?,
            name: self.name.unwrap_or_else(|| ConfiguredPlugin::name_of(&self.plugin).into()),
            component: component.bytes().to_vec().into(),
            config: self.config.as_deref().map(read_config).transpose()?.unwrap_or_default(),
            scope: self.scope.into(),
        };
        send("deploy", &deployment, &self.reporting).await
    }

    fn stage(&self, kind: Kind) -> Result<Stage> {
        let Some(subcluster) = self.canary.clone() else {
            return Ok(if self.shadow { Stage::Shadow } else { Stage::Live });
        };
        let (flag, is_unset) = match kind {
            Kind::Scheduling => ("--max-wait", self.max_denials.is_none()),
            _ => ("--max-denials", self.max_wait.is_none()),
        };
        ensure!(is_unset, "a canary for {kind} is judged by {flag} alone");
        Ok(Stage::Canary(Canary {
            subcluster,
            max_wait: self.max_wait.unwrap_or(DEFAULT_MAX_WAIT),
            max_denials: self.max_denials.unwrap_or(DEFAULT_MAX_DENIALS),
        }))
    }
}

impl Select {
    /// `route` is the subcommand's name.
    pub async fn run(self, route: &str) -> Result<()> {
        let selector = Selector { kind: self.kind, name: self.name, scope: self.scope.into() };
        send(route, &selector, &self.reporting).await
    }
}

fn read_component(source: &str) -> Result<Component> {
    let is_bundled = Component::bundled_names().any(|name| name == source);
    if is_bundled || !(ConfiguredPlugin::is_file(source) || Path::new(source).exists()) {
        return Ok(Component::bundled(source)?);
    }
    ensure!(
        !Path::new(source).is_dir(),
        "{source} is a folder; deploy the file that `creel plugin build {source}` names"
    );
    let mut bytes = Vec::new();
    fs::File::open(source)
        .and_then(|file| file.take(MAX_COMPONENT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {source}"))?;
    Component::new(bytes).with_context(|| format!("cannot deploy {source}"))
}

fn read_config(path: &Path) -> Result<PluginConfig> {
    let read = || anyhow::Ok(toml::from_str::<PluginConfig>(&fs::read_to_string(path)?)?);
    let config = read().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(config.relative_to(&std::path::absolute(path)?.with_file_name("")))
}

async fn send(route: &str, body: &impl Serialize, reporting: &Reporting) -> Result<()> {
    let outcome: Outcome = reporting.target.api()?.ask(&["plugins", route], body).await?;
    if reporting.json {
        return print_json(&outcome);
    }
    let Event { action, release, kind, name, scope, stage, .. } = &outcome.event;
    let place = if *scope == Scope::default() { String::new() } else { format!(" for {scope}") };
    let fate = match (action, stage) {
        (Action::Remove, _) => "is removed".into(),
        (Action::Rollback, Stage::Removed) => "is back".into(),
        (Action::Rollback, _) => format!("(release {release}) is rolled back"),
        (_, Stage::Live) => format!("is live, as release {release}"),
        (_, trial) => format!("is a {trial}, as release {release}"),
    };
    writeln!(stdout(), "{}", inert(&format!("{kind} plugin {name}{place} {fate}")))?;
    for place in &outcome.waiting_for {
        eprintln!(
            "{place} will take this up as soon as it can; `creel plugin list` says why not yet"
        );
    }
    Ok(())
}
