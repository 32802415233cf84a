//! Which subclusters belong to the federation: those in the settings file, as changed by operators.

mod changes;
mod duties;
mod members;

use std::collections::BTreeMap;

use creel_config::SubclusterSettings;
use creel_store::{Record, known_fields};
use serde::{Deserialize, Serialize};

pub(crate) use self::duties::for_each;
pub(crate) use self::members::Members;

type Listing = BTreeMap<String, SubclusterSettings>;

/// By subcluster. It wins over the settings file, so that every router agrees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roster(BTreeMap<String, Change>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Change {
    Joined(#[serde(deserialize_with = "known_fields")] SubclusterSettings),
    /// The file still says everything else.
    Relabelled(BTreeMap<String, String>),
    Left,
}

impl Record for Roster {
    const FOLDER: &str = "roster";
    const VERSION: u32 = 1;
}

impl Roster {
    const NAME: &str = "federation";

    fn applied_to(&self, configured: &Listing) -> Listing {
        let mut listing = configured.clone();
        for (name, change) in &self.0 {
            match (change, listing.get_mut(name)) {
                (Change::Joined(settings), _) => _ = listing.insert(name.clone(), settings.clone()),
                (Change::Relabelled(labels), Some(settings)) => settings.labels.clone_from(labels),
                (Change::Relabelled(_) | Change::Left, _) => _ = listing.remove(name),
            }
        }
        listing
    }
}
