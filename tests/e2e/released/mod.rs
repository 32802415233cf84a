//! What earlier releases stored, said and built, from `tests/released`. Every later one must take it.

mod folder;
mod messages;
mod records;
mod shapes;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::harness::{Run, Sandbox, assert_mentions};

/// One release's samples. They are only ever read, or copied.
pub struct Release(PathBuf);

impl Release {
    pub fn all() -> Vec<Self> {
        let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released"));
        let folders = folders.unwrap().map(|entry| entry.unwrap().path());
        let mut all: Vec<_> = folders.filter(|it| it.is_dir() && !it.ends_with("making")).collect();
        all.sort();
        assert!(all[0].ends_with("0.1.0"));
        all.into_iter().map(Self).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn text(&self, name: &str) -> String {
        let (mut file, mut text) = (File::open(self.path(name)).unwrap(), String::new());
        match name.ends_with(".gz") {
            true => GzDecoder::new(file).read_to_string(&mut text).unwrap(),
            false => file.read_to_string(&mut text).unwrap(),
        };
        text
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> T {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// A copy of its `creel.toml`, and of the folder `federation` that `creel up` left.
    pub fn unpack(&self) -> Sandbox {
        let (sandbox, packed) = (Sandbox::new(), File::open(self.path("folder.tar.gz")).unwrap());
        let mut archive = tar::Archive::new(GzDecoder::new(packed));
        // Logs expire by their files' ages.
        archive.set_preserve_mtime(false);
        archive.unpack(sandbox.path("")).unwrap();
        sandbox
    }
}

#[test]
fn a_plugin_of_each_kind_loads_and_answers_as_it_did() {
    for release in Release::all() {
        for kind in ["scheduling", "routing", "admission", "group-mapping"] {
            let component = release.path(&format!("plugins/{kind}/plugin.wasm"));
            let read = creel_plugin_host::Component::new(fs::read(&component).unwrap());
            assert_eq!(read.unwrap().kind().as_str(), kind);

            let sandbox = Sandbox::new();
            let mut test = sandbox.creel(&["plugin", "test", "--component"]);
            let printed = test.arg(&component).arg(component.parent().unwrap()).run().success();
            let cases = release.text(&format!("plugins/{kind}/cases.toml"));
            let count = cases.matches("[[case]]").count();
            assert_mentions!(printed, format!("{count} of {count} cases passed"));
        }
    }
}

#[test]
fn an_exported_trace_replays_with_its_nodes_and_apps() {
    for release in Release::all() {
        let sandbox = Sandbox::new();
        let mut simulate = sandbox.creel(&["simulate", "--json"]);
        let report = simulate.arg(release.path("trace.json")).run().success();
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_eq!(report["cluster"], json!({"nodes": 2, "memory_mb": 6144, "vcores": 12}));
        assert_eq!(report["summary"]["apps"], json!({"FINISHED": 4}));
        assert_eq!(report["summary"]["tasks_started"], 3);
    }
}
