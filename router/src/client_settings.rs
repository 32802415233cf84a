//! The settings that Hadoop clients take from the router. Each change makes a new version.

use std::sync::Arc;

use creel_api::client_settings::{ClientSettings, Property, SITE_FILES, SettingsEdit};
use creel_daemon::now;
use creel_model::{ErrorKind, YarnError};
use creel_store::{Record, Store, StoreError, Write};
use serde::{Deserialize, Serialize};

use crate::mirror::{Mirror, replacing, unavailable};

const VERSIONS_KEPT: u64 = 50;
/// Of all four files' XML. Every client fetches it each time that it starts.
const LARGEST_SETTINGS: usize = 192 * 1024;
const LONGEST_NOTE: usize = 1024;
/// Lost races with other administrators before one is told to come back.
const MOST_TRIES: usize = 20;
/// How the names of Hadoop's secrets end.
const SECRET_ENDINGS: [&str; 5] =
    ["password", "secret", "secret.key", "session.token", "encryption.key"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version(Arc<ClientSettings>);

impl Record for Version {
    const FOLDER: &str = "client-settings";
    const VERSION: u32 = 1;
}

/// Reads come from memory, because a client that gets an error does not fall back.
pub(crate) struct SettingsBook {
    store: Arc<dyn Store>,
    versions: Mirror<Version>,
}

impl SettingsBook {
    pub async fn load(store: Arc<dyn Store>) -> Result<Self, StoreError> {
        Ok(Self { versions: Mirror::load(store.clone()).await?, store })
    }

    /// Never ends.
    pub async fn follow(&self) {
        self.versions.follow().await;
    }

    /// Oldest first.
    pub fn history(&self) -> Vec<Arc<ClientSettings>> {
        self.versions.matching(|_| true).iter().map(|stored| stored.value.0.clone()).collect()
    }

    pub fn present(&self) -> Arc<ClientSettings> {
        self.history().pop().unwrap_or_default()
    }

    pub async fn edit(&self, edit: &SettingsEdit, by: &str) -> Result<ClientSettings, YarnError> {
        let SettingsEdit { file, set, unset, note } = edit;
        check_file(file)?;
        set.iter().try_for_each(|(name, property)| check_property(name, property))?;
        self.append(by, |settings| {
            let properties = settings.files.entry(file.clone()).or_default();
            for name in unset {
                properties.remove(name).ok_or_else(|| {
                    refused(format!(
                        "{file} does not set {name:?}; `creel conf show` lists what is set"
                    ))
                })?;
            }
            properties.extend(set.clone());
            settings.files.retain(|_, properties| !properties.is_empty());
            settings.note.clone_from(note);
            Ok(())
        })
        .await
    }

    pub async fn roll_back(&self, to: Option<u64>, by: &str) -> Result<ClientSettings, YarnError> {
        self.append(by, |settings| {
            let present = settings.version;
            let to = to.or(present.checked_sub(1));
            let to = to.ok_or_else(|| refused("the settings have never been changed".into()))?;
            settings.files = match self.versions.cached(&name_of(to)) {
                Some(earlier) => earlier.value.0.files.clone(),
                None if to == 0 => Default::default(),
                None => {
                    return Err(refused(format!(
                        "there is no version {to}; `creel conf history` lists the last {VERSIONS_KEPT}"
                    )));
                }
            };
            settings.note = format!("Back to version {to}");
            Ok(())
        })
        .await
    }

    /// Returns once this router serves the outcome. A change to no effect makes no version.
    async fn append(
        &self,
        by: &str,
        change: impl Fn(&mut ClientSettings) -> Result<(), YarnError>,
    ) -> Result<ClientSettings, YarnError> {
        for _ in 0..MOST_TRIES {
            let present = self.latest().await?;
            let mut next = ClientSettings::clone(&present);
            change(&mut next)?;
            if next.files == present.files {
                return Ok(ClientSettings::clone(&present));
            }
            (next.version, next.at, next.by) = (present.version + 1, now(), by.into());
            check_size(&next)?;
            let name = name_of(next.version);
            let expired =
                Write::delete::<Version>(&name_of(next.version.saturating_sub(VERSIONS_KEPT)));
            let write = replacing(None, &name, &Version(Arc::new(next.clone())))?;
            match self.store.commit(vec![write, expired]).await {
                Ok(()) => return self.versions.caught_up(&name).await.map(|()| next),
                Err(StoreError::Conflict) => {}
                Err(error) => return Err(unavailable(error)),
            }
        }
        Err(unavailable(StoreError::Conflict))
    }

    /// As [`present`](Self::present), with what other routers have just stored.
    async fn latest(&self) -> Result<Arc<ClientSettings>, YarnError> {
        loop {
            let present = self.present();
            self.versions.caught_up(&name_of(present.version + 1)).await?;
            if self.present().version == present.version {
                return Ok(present);
            }
        }
    }
}

/// Names sort as their versions do.
fn name_of(version: u64) -> String {
    format!("{version:020}")
}

pub(crate) fn check_file(file: &str) -> Result<(), YarnError> {
    match SITE_FILES.contains(&file) {
        true => Ok(()),
        false => Err(refused(format!("{file:?} is not one of {}", SITE_FILES.join(", ")))),
    }
}

/// One bad character would stop every client from starting.
fn check_property(name: &str, Property { value, .. }: &Property) -> Result<(), YarnError> {
    let fits_xml = |c: char| !matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    let problem = if name.is_empty() || !name.chars().all(|c| c.is_ascii_graphic()) {
        "is not a property's name; use ASCII without spaces"
    } else if value.is_empty() {
        "has an empty value, which Hadoop ignores; unset it, or give it a space"
    } else if !value.chars().all(fits_xml) {
        "has a control character in its value, which XML cannot hold; remove it"
    } else if SECRET_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
        "names a secret, and anyone may read these settings; use a Hadoop credential provider"
    } else {
        return Ok(());
    };
    Err(refused(format!("{name:?} {problem}")))
}

fn check_size(settings: &ClientSettings) -> Result<(), YarnError> {
    let size: usize = SITE_FILES.iter().map(|file| settings.properties_xml(file).len()).sum();
    if size > LARGEST_SETTINGS {
        return Err(refused(format!(
            "the settings would take {size} bytes, and the limit is {LARGEST_SETTINGS}; keep the \
             largest values in the clients' own files"
        )));
    }
    match settings.note.len() <= LONGEST_NOTE {
        true => Ok(()),
        false => Err(refused(format!("a note takes at most {LONGEST_NOTE} bytes; shorten it"))),
    }
}

fn refused(cause: String) -> YarnError {
    ErrorKind::Refused.because(cause)
}
