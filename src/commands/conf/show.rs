//! `creel conf show` and `history`.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use creel_api::Api;
use creel_api::client_settings::{ClientSettings, Property};

use super::ROUTE;
use crate::output::{print_json, print_table};

#[derive(clap::Args)]
pub struct Show {
    /// An earlier version
    #[arg(long, value_name = "VERSION")]
    at: Option<u64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct History {
    /// Print JSON, with every version's settings
    #[arg(long)]
    json: bool,
}

impl Show {
    pub async fn run(self, api: &Api) -> Result<()> {
        let settings: ClientSettings = match self.at {
            None => api.get(&[ROUTE]).await?,
            Some(at) => {
                let found = versions(api).await?.into_iter().find(|it| it.version == at);
                found.with_context(|| {
                    format!("there is no version {at}; `creel conf history` lists them")
                })?
            }
        };
        if self.json {
            return print_json(&settings);
        }
        eprintln!("Version {}.", settings.version);
        let row = |((file, name), property): ((&String, &String), &Property)| {
            let seal = if property.is_final { "final" } else { "" };
            [file.clone(), name.clone(), property.value.clone(), seal.into()]
        };
        print_table(["FILE", "NAME", "VALUE", ""], properties(&settings).into_iter().map(row))
    }
}

impl History {
    pub async fn run(self, api: &Api) -> Result<()> {
        let versions = versions(api).await?;
        if self.json {
            return print_json(&versions);
        }
        let empty = ClientSettings::default();
        let earlier = [&empty].into_iter().chain(&versions);
        let rows = earlier.zip(&versions).map(|(before, after)| {
            let at =
                humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(after.at.0));
            let is_known = before.version + 1 == after.version;
            let changes =
                if is_known { changes(before, after) } else { "(the oldest kept)".into() };
            [
                after.version.to_string(),
                at.to_string(),
                after.by.clone(),
                after.note.clone(),
                changes,
            ]
        });
        print_table(["VERSION", "AT", "BY", "NOTE", "CHANGES"], rows)
    }
}

async fn versions(api: &Api) -> Result<Vec<ClientSettings>> {
    api.get(&[ROUTE, "history"]).await
}

/// By file and name.
fn properties(settings: &ClientSettings) -> BTreeMap<(&String, &String), &Property> {
    let files = settings.files.iter();
    files.flat_map(|(file, all)| all.iter().map(move |(name, it)| ((file, name), it))).collect()
}

fn changes(before: &ClientSettings, after: &ClientSettings) -> String {
    let (before, after) = (properties(before), properties(after));
    let set = after.iter().filter(|(key, property)| before.get(*key) != Some(*property));
    let set = set.map(|((_, name), property)| format!("{name}={}", property.value));
    let unset = before.keys().filter(|key| !after.contains_key(*key));
    set.chain(unset.map(|(_, name)| format!("unset {name}"))).collect::<Vec<_>>().join(", ")
}
