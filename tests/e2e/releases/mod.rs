//! Plugins in a live federation.

mod faults;
mod gate;
mod groups;
mod master;
mod refusals;
mod scheduling;
mod spark;
mod swaps;

use std::process::Command;
use std::sync::LazyLock;

use creel_releases::api::{Action, Event, Place};
use creel_releases::{Kind, Stage, Standing, Trace};

use crate::harness::{Federation, Output, Run, eventually, in_checkout};

const SMALL: &str = "subclusters.east.nodes = 1\nsubclusters.west.nodes = 1\n";

fn federation(config: &str) -> Federation {
    Federation::with_config(&format!("{SMALL}{config}"))
}

/// The path of one of the plugins in `plugins/fixtures`.
pub fn fixture(name: &str) -> String {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let guests = in_checkout("plugins");
        let mut cargo = Command::new("cargo");
        cargo.current_dir(&guests).env("CARGO_TARGET_DIR", "target");
        cargo.args(["build", "--locked", "--release", "--examples", "--package=fixtures"]);
        cargo.arg("--target=wasm32-unknown-unknown").run().success();
        format!("{}/target/wasm32-unknown-unknown/release/examples", guests.display())
    });
    format!("{}/{name}.wasm", *BUILT)
}

impl Federation {
    /// `creel plugin`, with words parted by spaces.
    #[track_caller]
    fn plugin(&self, words: &str) -> Output {
        self.creel(&["plugin"]).args(words.split(' ')).run()
    }

    /// `creel plugin deploy`, with `config` as the text of its `--config`.
    #[track_caller]
    fn deploy(&self, plugin: &str, config: &str, options: &str) -> Output {
        let mut deploy = self.creel(&["plugin", "deploy", plugin, "--config"]);
        deploy.arg(self.sandbox.write("plugin.toml", config)).args(options.split_whitespace()).run()
    }

    /// `place` is a subcluster, or `router`.
    #[track_caller]
    fn standings(&self, place: &str, kind: Kind) -> Vec<Standing> {
        let places: Vec<Place> = self.json(&["plugin", "list"]);
        let found = places.into_iter().find(|it| it.place.starts_with(place)).unwrap();
        found.plugins.into_iter().filter(|plugin| plugin.kind == kind).collect()
    }

    #[track_caller]
    fn in_charge(&self, place: &str, kind: Kind) -> Vec<String> {
        let all = self.standings(place, kind).into_iter();
        all.filter(|it| it.stage != Stage::Shadow && !it.tally.benched).map(|it| it.name).collect()
    }

    #[track_caller]
    fn shadow_that_differed(&self, place: &str, kind: Kind) -> Standing {
        eventually("a shadow to differ", || {
            self.standings(place, kind).into_iter().find(|it| it.tally.differed > 0)
        })
    }

    #[track_caller]
    fn history(&self) -> Vec<Event> {
        self.json(&["plugin", "history"])
    }

    /// Waits for Creel to roll the plugin `name` back, and gives its reason.
    #[track_caller]
    fn automatic_rollback(&self, name: &str) -> String {
        eventually("an automatic rollback", || {
            let mut rollbacks =
                self.history().into_iter().filter(|it| it.action == Action::Rollback);
            rollbacks.find(|event| event.name == name && event.by.is_none())?.cause
        })
    }

    #[track_caller]
    fn explain(&self, app: impl ToString) -> Trace {
        self.json(&["plugin", "explain", &app.to_string()])
    }
}
