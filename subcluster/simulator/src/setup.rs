//! The queues and the policy that a scenario runs under.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use creel_config::Config;
use creel_plugin_host::{Component, Host, Kind, LoadError, Plugin, PluginConfig};
use creel_queues::{Loaded, QueueConfig};
use toml::Table;

use crate::input::{Queues, Scenario, Source, read_bytes};

/// The routing policy of a router that has been given none.
const ROUTING: &str = "least-loaded";

/// What to use in place of the scenario's own. Two of anything make a comparison.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub queues: Vec<PathBuf>,
    /// Bundled names, or components' files.
    pub policies: Vec<PathBuf>,
    /// With two policies, a single file is for the second.
    pub policy_configs: Vec<PathBuf>,
}

pub struct Setup {
    pub(crate) name: String,
    pub(crate) queues: QueueConfig,
    pub(crate) policy: Plugin,
    /// For a federation.
    pub(crate) routing: Option<Plugin>,
    pub(crate) notes: Vec<String>,
}

impl Setup {
    /// One setup, or two to compare.
    pub fn prepare(scenario: &Scenario, choices: &Choices) -> Result<Vec<Self>> {
        let Choices { queues, policies, policy_configs } = choices;
        let runs = queues.len().max(policies.len()).max(policy_configs.len()).max(1);
        ensure!(runs <= 2, "a comparison has two sides; give each option at most twice");
        let host = Host::with_fuel()?;
        let setups = (0..runs).map(|run| {
            let pick = |paths: &[PathBuf]| paths.get(run).or(paths.first()).cloned();
            let for_the_other = run == 0 && policies.len() == 2 && policy_configs.len() == 1;
            let config = pick(policy_configs).filter(|_| !for_the_other);
            let (policy, config) = match pick(policies) {
                Some(policy) => (Some(policy), config),
                None => (scenario.policy.clone(), config.or(scenario.policy_config.clone())),
            };
            let queues = pick(queues).map(Queues::File).or(scenario.queues.clone());
            Self::new(&host, scenario, queues, policy, config)
        });
        let mut setups: Vec<Self> = setups.collect::<Result<_>>()?;
        if let [first, second] = &mut setups[..]
            && first.name == second.name
        {
            first.name += " (first)";
            second.name += " (second)";
        }
        Ok(setups)
    }

    /// Its policy and its files.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn new(
        host: &Host,
        scenario: &Scenario,
        queues: Option<Queues>,
        policy: Option<PathBuf>,
        config: Option<PathBuf>,
    ) -> Result<Self> {
        let (loaded, queue_file) = match queues {
            Some(Queues::File(path)) => (load_queues(&path)?, Some(path)),
            Some(Queues::Inline(loaded)) => (*loaded, None),
            None => (queues_named_by(scenario)?, None),
        };
        let policy = policy.unwrap_or_else(|| loaded.config.scheduler.name().into());
        let files = [Some(&policy), config.as_ref(), queue_file.as_ref()].into_iter().flatten();
        let names = files.map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        let routing =
            |_| host.load(ROUTING, &Component::bundled(ROUTING)?, &PluginConfig::default());
        Ok(Self {
            routing: scenario.layout.as_ref().map(routing).transpose()?,
            name: names.collect::<Vec<_>>().join(", "),
            policy: load_policy(host, &policy, config.as_deref())
                .with_context(|| format!("cannot use the policy {}", policy.display()))?,
            queues: loaded.config,
            notes: loaded.warnings,
        })
    }
}

fn load_queues(path: &Path) -> Result<Loaded> {
    let config = Config::load(path)?;
    let Loaded { config: queues, warnings } = config.load_queues()?;
    Ok(Loaded { config: queues, warnings: [config.warnings, warnings].concat() })
}

/// Without a queue file: the default queue, or equal queues under the names that apps use.
fn queues_named_by(scenario: &Scenario) -> Result<Loaded> {
    let mut root = Table::new();
    for name in scenario.apps.iter().filter_map(|app| app.queue.as_deref()) {
        let mut parts = name.strip_prefix("root.").unwrap_or(name).split('.');
        parts.try_fold(&mut root, |parent, part| {
            parent.entry(part).or_insert_with(|| Table::new().into()).as_table_mut()
        });
    }
    if root.keys().all(|name| name == "default") {
        return Ok(Loaded { config: QueueConfig::default(), warnings: Vec::new() });
    }
    let file = toml::toml! { [queues] scheduler = "fair" root = root };
    let mut loaded = creel_queues::load_text(&file.to_string(), None)
        .context("cannot make queues from the names that the apps use; pass --queues")?;
    let note = "No queues were given, so those that the apps name share the cluster equally. \
                --queues changes that.";
    loaded.warnings.push(note.into());
    Ok(loaded)
}

fn load_policy(host: &Host, policy: &Path, config: Option<&Path>) -> Result<Plugin> {
    let name = policy.to_string_lossy();
    let component = match Component::bundled(&name) {
        Err(_) if name.contains(['.', '/']) || policy.is_file() => {
            Component::new(read_bytes(policy)?)?
        }
        bundled => bundled?,
    };
    let (wanted, found) = (Kind::Scheduling, component.kind());
    ensure!(found == wanted, LoadError::WrongKind { wanted, found });
    let config = match config.map(Source::read).transpose()? {
        Some(source) => source.toml::<PluginConfig>()?.relative_to(source.folder()),
        None => PluginConfig::default(),
    };
    Ok(host.load(&name, &component, &config)?)
}
