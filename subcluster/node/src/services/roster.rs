//! The apps that use one service, and what the service has yet to hear of them.
//!
//! An app's file lasts from before the service hears of its start until the service has heard of
//! its end, so that neither is lost when the service or the daemon restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use creel_model::{AppId, Blob};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tracing::warn;

use crate::folders::{Folders, ids_in};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Enrolment {
    pub user: String,
    pub data: Blob,
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    version: u32,
    #[serde(flatten)]
    enrolment: Enrolment,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum News {
    Started(Enrolment),
    Ended,
}

#[derive(Default)]
struct Apps {
    live: BTreeMap<AppId, Enrolment>,
    /// Those that are not `live` have ended.
    untold: BTreeSet<AppId>,
}

impl Apps {
    fn news_of(&self, app: AppId) -> News {
        self.live.get(&app).cloned().map_or(News::Ended, News::Started)
    }
}

pub(super) struct Roster {
    home: PathBuf,
    folders: Folders,
    apps: watch::Sender<Apps>,
}

impl Roster {
    pub fn open(folders: &Folders, service: &str) -> Result<Arc<Self>> {
        let home = folders.root().join("services").join(service);
        let files = home.join("apps");
        let unusable = || format!("cannot use {}", files.display());
        DirBuilder::new().recursive(true).mode(0o700).create(&files).with_context(unusable)?;
        let on_node: BTreeSet<_> = folders.local_apps().into_iter().collect();
        let mut apps = Apps::default();
        for app in ids_in::<AppId>(&files).with_context(unusable)? {
            let enrolment = read(&files.join(app.to_string()))?;
            apps.live.extend(enrolment.filter(|_| on_node.contains(&app)).map(|it| (app, it)));
            apps.untold.insert(app);
        }
        Ok(Arc::new(Self { home, folders: folders.clone(), apps: watch::Sender::new(apps) }))
    }

    /// The service's own folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn is_empty(&self) -> bool {
        self.apps.borrow().live.is_empty()
    }

    pub fn data_of(&self, app: AppId) -> Option<Blob> {
        self.apps.borrow().live.get(&app).map(|enrolment| enrolment.data.clone())
    }

    /// Returns once the service has heard.
    pub async fn enrol(&self, app: AppId, enrolment: Enrolment) {
        self.apps.send_if_modified(|apps| {
            apps.live.insert(app, enrolment.clone()) != Some(enrolment) && apps.untold.insert(app)
        });
        self.apps.subscribe().wait_for(|apps| !apps.untold.contains(&app)).await.ok();
    }

    pub fn dismiss(&self, app: AppId) {
        self.apps
            .send_if_modified(|apps| apps.live.remove(&app).is_some() && apps.untold.insert(app));
    }

    /// For a service that has lost its memory.
    pub fn tell_again(&self) {
        self.apps.send_modify(|apps| apps.untold.extend(apps.live.keys()));
    }

    /// The same news comes again until [`Self::told`] is called.
    pub async fn next_news(&self) -> (AppId, News) {
        let mut changes = self.apps.subscribe();
        let (app, news) = loop {
            let next = |apps: &Apps| apps.untold.first().map(|app| (*app, apps.news_of(*app)));
            if let Some(next) = next(&changes.borrow_and_update()) {
                break next;
            }
            changes.changed().await.ok();
        };
        if let News::Started(enrolment) = news.clone() {
            let draft = self.folders.scratch();
            self.on_disk(app, move |file| write(&draft, file, enrolment)).await;
        }
        (app, news)
    }

    pub async fn told(&self, app: AppId, news: News) {
        if news == News::Ended {
            self.on_disk(app, |file| fs::remove_file(file)).await;
        }
        self.apps.send_if_modified(|apps| apps.news_of(app) == news && apps.untold.remove(&app));
    }

    /// A failure matters only after a restart, so the app goes on.
    async fn on_disk(
        &self,
        app: AppId,
        change: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
    ) {
        let file = self.home.join("apps").join(app.to_string());
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || change(&file)).await
            && error.kind() != io::ErrorKind::NotFound
        {
            warn!(%app, %error, "cannot record an app's use of an auxiliary service");
        }
    }
}

fn write(draft: &Path, file: &Path, enrolment: Enrolment) -> io::Result<()> {
    let text = serde_json::to_vec(&Versioned { version: VERSION, enrolment })?;
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(draft)?.write_all(&text)?;
    fs::rename(draft, file)
}

/// `None` if a crash of the machine left it incomplete.
fn read(file: &Path) -> Result<Option<Enrolment>> {
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let Ok(Versioned { version, enrolment }) = serde_json::from_slice(&text) else {
        return Ok(None);
    };
    ensure!(
        version <= VERSION,
        "{} has format version {version}, and this release reads up to {VERSION}; run the newer \
         release that wrote it",
        file.display()
    );
    Ok(Some(enrolment))
}
