//! A job as its user describes it, and the submission that stands for it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use creel_model::{
    AppId, Ask, LaunchContext, LocalResource, Resource, ResourceKind, ResourceUrl, Submission,
    Visibility,
};

use crate::plan::Plan;
use crate::shell;

pub const MAX_TASKS: u32 = 100_000;
const MASTER_SIZE: Resource = Resource::new(128, 1);

/// One command, run once in each of `tasks` containers.
#[derive(Clone, Debug)]
pub struct Job {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    pub tasks: u32,
    /// Of each task's container.
    pub size: Resource,
    /// Unset, it is the program's name.
    pub name: Option<String>,
    pub queue: String,
    pub priority: Option<i32>,
    pub tags: BTreeSet<String>,
    pub label: Option<String>,
    /// Where it starts.
    pub subcluster: Option<String>,
    /// All the tasks start together, or none does.
    pub gang: bool,
    /// Each appears in every task's work folder. Nodes must be able to read these paths.
    pub files: Vec<PathBuf>,
}

impl Job {
    pub(crate) fn submission(
        &self,
        id: AppId,
        router: String,
        spare_routers: Vec<String>,
    ) -> Result<Submission> {
        let program = Path::new(self.command.first().context("give a command to run")?);
        let program = program.file_name().unwrap_or_default().to_string_lossy();
        let launch = LaunchContext {
            resources: self.local_resources()?,
            commands: shell::task_command(&self.command),
            ..LaunchContext::default()
        };
        let plan =
            Plan { router, spare_routers, tasks: self.tasks, size: self.size.clone(), launch };
        Ok(Submission {
            name: self.name.clone().unwrap_or_else(|| program.into()),
            app_type: creel_api::BATCH_APP_TYPE.into(),
            queue: self.queue.clone(),
            priority: self.priority,
            tags: self.all_tags(),
            label: self.label.clone(),
            master_asks: vec![Ask::anywhere(MASTER_SIZE, 1)],
            master_launch: LaunchContext {
                environment: [plan.to_variable()?].into(),
                commands: shell::master_command(),
                ..LaunchContext::default()
            },
            ..Submission::new(id)
        })
    }

    /// In lower case, as YARN's clients write and search for them.
    fn all_tags(&self) -> BTreeSet<String> {
        let home =
            self.subcluster.iter().map(|name| format!("{}={name}", Submission::SUBCLUSTER_TAG));
        let gang = self.gang.then(|| Submission::GANG_TAG.into());
        self.tags.iter().map(|tag| tag.to_lowercase()).chain(home).chain(gang).collect()
    }

    fn local_resources(&self) -> Result<BTreeMap<String, LocalResource>> {
        let mut resources = BTreeMap::new();
        for path in &self.files {
            let (name, file) = local_resource(path)
                .with_context(|| format!("cannot use --file {}", path.display()))?;
            let earlier = resources.insert(name.clone(), file.clone());
            ensure!(
                earlier.is_none_or(|earlier| earlier == file),
                "two files are named {name:?}, and a task finds its files by name; rename one"
            );
        }
        Ok(resources)
    }
}

fn local_resource(path: &Path) -> Result<(String, LocalResource)> {
    let source = path.canonicalize()?;
    let name = path.file_name().or(source.file_name()).context("it has no name")?;
    let (name, text) = name.to_str().zip(source.to_str()).context("its path is not UTF-8")?;
    let metadata = source.metadata()?;
    ensure!(metadata.is_file() || metadata.is_dir(), "it is neither a file nor a folder");
    let file = LocalResource {
        url: ResourceUrl { scheme: "file".into(), path: text.into(), ..ResourceUrl::default() },
        size: Some(metadata.len()),
        timestamp: metadata.modified()?.duration_since(UNIX_EPOCH)?.as_millis().try_into()?,
        kind: ResourceKind::File,
        // Not cached between jobs: a folder's time does not change when a file in it does.
        visibility: Visibility::Application,
        pattern: None,
    };
    Ok((name.into(), file))
}
