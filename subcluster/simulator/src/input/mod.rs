//! Reads scenarios and traces, which are told apart by content.

mod apps;
mod cluster;
mod federation;
mod scenario;
mod sls;
mod source;
mod swim;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
pub use cluster::ClusterShape;
use creel_model::Location;
use creel_queues::Loaded;
pub(crate) use federation::Layout;
pub(crate) use sls::VERSION as TRACE_VERSION;
pub(crate) use source::{Source, read_bytes};

use crate::workload::{App, MAX_APPS, MAX_CONTAINERS, Node};

/// A cluster and the apps that are submitted to it.
#[derive(Default)]
pub struct Scenario {
    pub(crate) nodes: Vec<Node>,
    /// In order of submission, each with a name of its own.
    pub(crate) apps: Vec<App>,
    /// `None` for one cluster.
    pub(crate) layout: Option<Layout>,
    pub(crate) queues: Option<Queues>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) policy_config: Option<PathBuf>,
    /// What was assumed where the input is silent.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Queues {
    File(PathBuf),
    Inline(Box<Loaded>),
}

enum Format {
    Scenario,
    Sls,
    Swim,
}

impl Format {
    fn of(source: &Source) -> Result<Self> {
        let mut lines = source.text.lines().map(str::trim);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        let name = source.path.display();
        let Some(first) = first else { bail!("{name} is empty; give a scenario or a trace") };
        let is_toml = source.path.extension() == Some("toml".as_ref());
        Ok(match source.text.trim_start().trim_start_matches('[').trim_start().chars().next() {
            Some('{') => Self::Sls,
            Some('<') if !first.contains('\t') => {
                bail!("{name} is XML; give a scenario or a trace, and queues in --queues")
            }
            _ if is_toml || first.starts_with('[') || first.contains('=') => Self::Scenario,
            _ => Self::Swim,
        })
    }
}

impl Scenario {
    /// Reads a scenario file, a SWIM trace or an SLS trace.
    pub fn load(path: &Path, shape: &ClusterShape) -> Result<Self> {
        let source = Source::read(path)?;
        let mut scenario = match Format::of(&source)? {
            Format::Scenario => scenario::read(&source)?,
            _ => read_trace(&source, &swim::Model::default())?,
        };
        scenario.check_size(path)?;
        scenario.apps.sort_by_key(|app| app.at);
        scenario.number_namesakes();
        shape.apply(&mut scenario)?;
        scenario.find_racks();
        Ok(scenario)
    }

    fn check_size(&self, path: &Path) -> Result<()> {
        let name = path.display();
        ensure!(
            !self.apps.is_empty(),
            "{name} has no apps; add [[apps]], or name a trace with jobs"
        );
        ensure!(self.apps.len() <= MAX_APPS, "{name} has more than {MAX_APPS} apps; split it");
        let tasks = self.apps.iter().flat_map(App::tasks);
        let containers: u64 = tasks.map(|tasks| u64::from(tasks.count)).sum();
        ensure!(
            containers <= MAX_CONTAINERS,
            "{name} asks for {containers} containers, and one run takes {MAX_CONTAINERS}; split it"
        );
        Ok(())
    }

    /// Reports list apps by name, which a trace may repeat.
    fn number_namesakes(&mut self) {
        let mut taken = HashSet::new();
        for (index, app) in self.apps.iter_mut().enumerate() {
            while !taken.insert(app.name.clone()) {
                app.name = format!("{}#{}", app.name, index + 1);
            }
        }
    }

    /// Adds the rack of each host that tasks prefer, as an ApplicationMaster does.
    fn find_racks(&mut self) {
        let racks: HashMap<&str, &String> =
            self.nodes.iter().map(|node| (node.host.as_str(), &node.rack)).collect();
        let mut absent = BTreeSet::new();
        for tasks in self.apps.iter_mut().flat_map(|app| &mut app.stages).flatten() {
            let mut places = BTreeSet::from_iter(tasks.places.iter().cloned());
            for place in tasks.places.iter().filter(|place| matches!(place, Location::Host(_))) {
                match racks.get(place.name()) {
                    Some(&rack) => places.insert(Location::Rack(rack.clone())),
                    None => absent.insert(place.name().to_owned()),
                };
            }
            tasks.places = places.into_iter().collect();
        }
        if let Some(example) = absent.first() {
            let count = absent.len();
            self.notes.push(format!(
                "The cluster lacks {count} of the hosts that containers prefer, such as {example}."
            ));
        }
    }
}

fn read_trace(source: &Source, model: &swim::Model) -> Result<Scenario> {
    match Format::of(source)? {
        Format::Sls => sls::read(source),
        Format::Swim => swim::read(source, model),
        Format::Scenario => {
            bail!("{} is not a trace; name a SWIM or SLS JSON file", source.path.display())
        }
    }
}

/// Refuses a count of apps before they are made.
fn room_for_apps(held: usize, more: usize) -> Result<(), String> {
    match held.saturating_add(more) <= MAX_APPS {
        true => Ok(()),
        false => Err(format!("this makes more than {MAX_APPS} apps; lower the count")),
    }
}
