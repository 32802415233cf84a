//! Getting a container ready to run: its files, links, credentials and launch script.

mod java;
mod script;

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use creel_daemon::Account;
use creel_files::{Actor, Rights, hdfs_tokens};
use creel_model::{LaunchContext, LocalResource};
use creel_protocol::Credentials;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_util::sync::CancellationToken;

pub(crate) use self::java::home as java_home;
pub(crate) use self::script::Surroundings;
use crate::accounts::Accounts;
use crate::folders::{Folders, Placement, stays_inside};
use crate::ledger::Record;
use crate::localise::{Localiser, Want};
use crate::services::Services;
use crate::supervisor::{Launch, Limits};

/// YARN's clients quote their commands for this shell.
pub(crate) const SHELL: &str = "/bin/bash";
const SCRIPT_FILE: &str = "launch_container.sh";
const TOKEN_FILE: &str = "container_tokens";
const MAX_RESOURCES: usize = 20_000;
const RESOURCES_AT_ONCE: usize = 16;

pub(crate) struct Launcher {
    pub folders: Folders,
    pub accounts: Accounts,
    pub localiser: Localiser,
    pub limits: Limits,
    pub surroundings: Surroundings,
    pub services: Services,
}

impl Launcher {
    /// Makes the container's folders, and fills them.
    pub async fn prepare(
        self: Arc<Self>,
        record: Record,
        mut context: LaunchContext,
        cancel: CancellationToken,
    ) -> anyhow::Result<Launch> {
        ensure!(
            context.resources.len() <= MAX_RESOURCES,
            "the container names {} local resources, and the limit is {MAX_RESOURCES}; pack them \
             into an archive",
            context.resources.len()
        );
        let (account, placement) = self.place(&record).await?;
        let introduced = self.services.introduce(record.id.app(), &record.user, &mut context);
        cancel.run_until_cancelled(introduced).await.context("stopped")??;
        let script = self.surroundings.script(&record, &context, &placement)?;
        let rights = Rights::Tokens(hdfs_tokens(&context.credentials).unwrap_or_default());
        let actor = Actor { user: record.user.clone(), account: account.clone(), rights };
        let links = self.localise_all(&record, context.resources, actor);
        let links = cancel.run_until_cancelled(links).await.context("stopped")??;
        let credentials = match context.credentials.is_empty() {
            true => Credentials::default().encode(),
            false => context.credentials,
        };
        let Placement { work, logs, .. } = placement;
        let launch = Launch {
            id: record.id,
            script: work.join(SCRIPT_FILE),
            stdout: logs.join("stdout"),
            stderr: logs.join("stderr"),
            fenced: record.fenced,
            borrowed: record.borrowed,
            account: account.clone(),
            size: record.size.clone(),
            limits: self.limits.clone(),
        };
        let furnish = move || {
            write_own_files(&work, &script, &credentials)
                .context("cannot write to the container's folder")?;
            link_resources(&work, &links)
        };
        tokio::task::spawn_blocking(move || account.act(furnish)).await??;
        Ok(launch)
    }

    async fn place(&self, record: &Record) -> anyhow::Result<(Account, Placement)> {
        let (accounts, folders) = (self.accounts.clone(), self.folders.clone());
        let (id, user) = (record.id, record.user.clone());
        let place = move || {
            let account = accounts.of(&user)?;
            folders.place(id, &account).map(|placement| (account, placement))
        };
        tokio::task::spawn_blocking(place).await?
    }

    async fn localise_all(
        &self,
        record: &Record,
        resources: BTreeMap<String, LocalResource>,
        actor: Actor,
    ) -> anyhow::Result<Vec<Link>> {
        let app = record.id.app();
        let wanted = resources.into_iter().zip(record.resources.clone());
        let links = stream::iter(wanted).map(|((name, resource), key)| {
            self.localise(name, Want { app, actor: actor.clone(), key, resource })
        });
        links.buffer_unordered(RESOURCES_AT_ONCE).try_collect().await
    }

    async fn localise(&self, name: String, want: Want) -> anyhow::Result<Link> {
        let path = Path::new(&name);
        ensure!(
            stays_inside(path) && path.file_name().is_some(),
            "the local resource name {name:?} leads outside the container's folder; use a \
             relative name with no `..`"
        );
        let context = format!("cannot localise {}", want.resource.url);
        let copy = self.localiser.localise(want).await.context(context)?;
        Ok(Link { name: path.components().collect(), copy })
    }
}

struct Link {
    name: PathBuf,
    copy: PathBuf,
}

fn write_own_files(work: &Path, script: &str, credentials: &[u8]) -> io::Result<()> {
    for (name, bytes) in [(SCRIPT_FILE, script.as_bytes()), (TOKEN_FILE, credentials)] {
        let mut private = OpenOptions::new();
        private.write(true).create_new(true).mode(0o600).open(work.join(name))?.write_all(bytes)?;
    }
    fs::create_dir(work.join("tmp"))
}

/// Every folder is made before any link, so that no link is made through another.
fn link_resources(work: &Path, links: &[Link]) -> anyhow::Result<()> {
    let clash = |name: &Path| {
        format!("cannot make the link {name:?} in the container's folder; give it another name")
    };
    for Link { name, .. } in links {
        fs::create_dir_all(work.join(name).with_file_name("")).with_context(|| clash(name))?;
    }
    for Link { name, copy } in links {
        symlink(copy, work.join(name)).with_context(|| clash(name))?;
    }
    Ok(())
}
