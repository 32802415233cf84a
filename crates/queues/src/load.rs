//! The one way from files to a [`QueueConfig`], for start-up, refresh and `creel check` alike.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value as Toml};

use crate::draft::Draft;
use crate::findings::Findings;
use crate::native::{self, Lines, Reader};
use crate::source::Source;
use crate::{LoadError, Properties, QueueConfig, SchedulerKind, hadoop, resolve};

#[derive(Clone, Debug, PartialEq)]
pub struct Loaded {
    pub config: QueueConfig,
    /// Settings that have no effect, and why.
    pub warnings: Vec<String>,
}

/// A configuration rewritten as a `[queues]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    pub toml: String,
    /// What was left out, among other things.
    pub warnings: Vec<String>,
}

/// The `[queues]` table of `creel.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct QueueSettings {
    table: Table,
    #[serde(skip)]
    lines: Lines,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileKind {
    YarnSite,
    /// A `capacity-scheduler.xml` or a fair allocation file.
    Queues,
    /// With its text.
    Toml(String),
}

impl FileKind {
    /// Tells a file's kind by its content.
    pub fn of(path: &Path) -> Result<Self, LoadError> {
        let source = Source::read(path)?;
        Ok(match source.is_xml() {
            false => Self::Toml(source.into_toml()?),
            true if hadoop::is_site(&source)? => Self::YarnSite,
            true => Self::Queues,
        })
    }
}

/// Loads a `capacity-scheduler.xml`, a fair allocation file, or TOML with a `[queues]` table.
pub fn load_file(path: &Path, site: Option<&Properties>) -> Result<Loaded, LoadError> {
    finish(|findings| read(&Source::read(path)?, site, findings)).map(|(loaded, _)| loaded)
}

/// As [`load_file`], with paths relative to the working directory.
pub fn load_text(text: &str, site: Option<&Properties>) -> Result<Loaded, LoadError> {
    finish(|findings| read(&Source::new(None, text.into()), site, findings))
        .map(|(loaded, _)| loaded)
}

impl QueueSettings {
    /// Tells of a TOML file that the table came from, so that errors can point at its lines.
    /// A later file overrides an earlier one.
    pub fn note_source(&mut self, path: &Path, text: &str) {
        self.lines.note(&Source::new(Some(path), text.into()));
    }

    /// With a `site` and no queues of its own, this loads the queue file that the site chooses.
    pub fn load(&self, base_dir: &Path, site: Option<&Properties>) -> Result<Loaded, LoadError> {
        finish(|findings| self.read(base_dir, site, findings)).map(|(loaded, _)| loaded)
    }

    /// TOML that loads to the same queues with no other file.
    pub fn import(
        &self,
        base_dir: &Path,
        site: Option<&Properties>,
    ) -> Result<Imported, LoadError> {
        let (Loaded { warnings, .. }, draft) =
            finish(|findings| self.read(base_dir, site, findings))?;
        Ok(Imported { toml: native::write(&draft), warnings })
    }

    fn read(
        &self,
        base_dir: &Path,
        site: Option<&Properties>,
        findings: &mut Findings,
    ) -> Result<Draft, LoadError> {
        let defines_queues = self.table.keys().any(|key| Reader::is_queue(key));
        let mut draft = match (self.table.get("file"), site) {
            (Some(file), _) => self.read_file(file, defines_queues, base_dir, site, findings)?,
            (None, Some(site)) => {
                let scheduler =
                    self.scheduler().unwrap_or_else(|| hadoop::scheduler_of(site, findings));
                match defines_queues {
                    true => hadoop::read_site_only(site, scheduler, findings),
                    false => hadoop::read_beside(site, scheduler, findings)?,
                }
            }
            (None, None) => Draft::default(),
        };
        Reader { lines: &self.lines, findings }.read(&self.table, &mut draft);
        Ok(draft)
    }

    fn read_file(
        &self,
        file: &Toml,
        defines_queues: bool,
        base_dir: &Path,
        site: Option<&Properties>,
        findings: &mut Findings,
    ) -> Result<Draft, LoadError> {
        let origin = self.lines.origin("queues.file");
        let file = file.as_str().ok_or_else(|| origin.refuses("write a path in quotes"))?;
        if defines_queues {
            return Err(
                origin.refuses("queues are also defined under [queues.root]; keep one of the two")
            );
        }
        let source = Source::read(&base_dir.join(file)).map_err(|error| match origin.file {
            Some(_) => origin.refuses(error),
            None => error,
        })?;
        let draft = match source.is_xml() {
            true => hadoop::read(&source, site, findings)?,
            false => match Self::parse(&source)? {
                inner if inner.table.contains_key("file") => {
                    return Err(origin
                        .refuses(format!("{file} names yet another file; name that one here")));
                }
                inner => inner.read(base_dir, site, findings)?,
            },
        };
        if self.scheduler().is_some_and(|it| it != draft.scheduler()) {
            let reason = format!(
                "{file} is for the {} scheduler; remove this line",
                draft.scheduler().name()
            );
            return Err(self.lines.origin("queues.scheduler").refuses(reason));
        }
        Ok(draft)
    }

    fn scheduler(&self) -> Option<SchedulerKind> {
        Toml::from(self.table.get("scheduler")?.as_str()?.trim().to_lowercase()).try_into().ok()
    }

    fn parse(source: &Source) -> Result<Self, LoadError> {
        let mut document: Table = source.text.parse().map_err(|error: toml::de::Error| {
            let origin = source.origin_at(error.span().map_or(0, |span| span.start));
            origin.refuses(format!("this is neither XML nor valid TOML: {}", error.message()))
        })?;
        let Some(Toml::Table(table)) = document.remove("queues") else {
            return Err(source
                .origin
                .refuses("defines no queues; write a [queues] table, or Hadoop's XML"));
        };
        let mut lines = Lines::default();
        lines.note(source);
        Ok(Self { table, lines })
    }
}

fn read(
    source: &Source,
    site: Option<&Properties>,
    findings: &mut Findings,
) -> Result<Draft, LoadError> {
    if source.is_xml() {
        return hadoop::read(source, site, findings);
    }
    let base_dir = source.origin.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    QueueSettings::parse(source)?.read(base_dir, site, findings)
}

fn finish(
    read: impl FnOnce(&mut Findings) -> Result<Draft, LoadError>,
) -> Result<(Loaded, Draft), LoadError> {
    let mut findings = Findings::default();
    let mut draft = read(&mut findings)?;
    let config = resolve::resolve(&mut draft, &mut findings);
    Ok((Loaded { config, warnings: findings.finish()? }, draft))
}
