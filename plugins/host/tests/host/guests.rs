//! Builds the guests' workspace from source.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{fs, str};

use creel_plugin_host::Component;

/// Builds with different flags share a target folder, so they take turns.
static TARGET_FOLDER: Mutex<()> = Mutex::new(());

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn build(command: &mut Command) {
    let _turn = TARGET_FOLDER.lock();
    let output =
        command.current_dir(workspace()).env("CARGO_TARGET_DIR", "target").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// One of the plugins in `plugins/fixtures`.
pub fn fixture(name: &str) -> Component {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let arguments =
            "build --locked --release --target wasm32-unknown-unknown -p fixtures --examples";
        build(Command::new("cargo").args(arguments.split(' ')));
        workspace().join("target/wasm32-unknown-unknown/release/examples")
    });
    Component::new(fs::read(BUILT.join(name).with_extension("wasm")).unwrap()).unwrap()
}

/// `component` with each `old` in its bytes turned into `new`, which is as long.
pub fn edited(component: &Component, old: &str, new: &str) -> Component {
    let mut bytes = component.bytes().to_vec();
    for (place, _) in
        component.bytes().windows(old.len()).enumerate().filter(|(_, it)| *it == old.as_bytes())
    {
        bytes[place..][..old.len()].copy_from_slice(new.as_bytes());
    }
    assert!(bytes != component.bytes(), "there is no {old}");
    Component::new(bytes).unwrap()
}

/// The same scheduling plugin, to be called through the component layer.
pub fn unmarked(component: &Component) -> Component {
    edited(component, "creel-direct", "creel-ignore")
}

/// The custom section that `plugins/rebuild` ends each component with.
fn sources(component: &Component) -> &str {
    let section = str::from_utf8(component.bytes().last_chunk::<77>().unwrap()).unwrap();
    section.strip_prefix("creel-sources").unwrap()
}

#[test]
fn the_committed_components_were_made_from_these_sources() {
    let fresh = tempfile::tempdir().unwrap();
    build(Command::new(workspace().join("rebuild")).arg(fresh.path()));
    assert_eq!(fs::read_dir(&fresh).unwrap().count(), Component::bundled_names().count());
    for name in Component::bundled_names() {
        let built = fs::read(fresh.path().join(name).with_extension("wasm")).unwrap();
        let (built, committed) =
            (Component::new(built).unwrap(), Component::bundled(name).unwrap());
        assert_eq!(sources(&built), sources(&committed), "{name} is stale; run plugins/rebuild");
        assert_eq!(built.kind(), committed.kind());
        let text = String::from_utf8_lossy(built.bytes());
        assert!(!text.contains(workspace().to_str().unwrap()) && !text.contains("/.cargo/"));
    }
}
