mod backup;
mod embedded;
mod interruptions;
mod suite;
mod zookeeper;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use creel_config::StoreSettings;
use creel_store::{Record, Store, Version, Write};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note<const VERSION: u32 = 1>(String);

impl<const VERSION: u32> Record for Note<VERSION> {
    const FOLDER: &str = "notes";
    const VERSION: u32 = VERSION;
}

fn note(text: impl ToString) -> Note {
    Note(text.to_string())
}

fn put(name: &str, text: impl ToString) -> Write {
    Write::put(name, &note(text)).unwrap()
}

async fn text(store: &Arc<dyn Store>, name: &str) -> Option<String> {
    store.read::<Note>(name).await.unwrap().map(|note| note.0)
}

async fn version(store: &Arc<dyn Store>, name: &str) -> Version {
    store.read_versioned::<Note>(name).await.unwrap().unwrap().version
}

/// With a session long enough for a busy machine.
fn on_zookeeper(hosts: Vec<String>, folder: &Path) -> StoreSettings {
    StoreSettings {
        zookeeper: hosts.into_iter().map(|host| host.try_into().unwrap()).collect(),
        password_file: folder.join("password"),
        session_timeout: Duration::from_secs(40),
        ..StoreSettings::default()
    }
}

fn connect(settings: &StoreSettings, namespace: &str) -> Arc<dyn Store> {
    creel_store::open(settings, Path::new("unused"), namespace).unwrap()
}

/// Fails a test that would otherwise hang.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_mins(3), future).await.expect("it happens in time")
}
