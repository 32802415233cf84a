//! Losing a subcluster, and the levers and guard rails around that.

mod guard_rails;
mod levers;
mod outages;
mod stores;

use std::fs;
use std::ops::Deref;

use std::time::Duration;

use creel_api::views::{Subcluster, SubclusterState};
use creel_model::{AppId, AppState, ContainerId, FinalStatus};

use crate::harness::{Federation, Turn, eventually, heavy_turn, is_frozen, wait_until};

const LEASE: Duration = Duration::from_secs(4);

/// A federation with a short lease. It keeps some load away, lest a lease lapse by accident.
struct Fragile {
    federation: Federation,
    _turn: Turn,
}

impl Fragile {
    /// `more` continues the `[failover]` table.
    fn start(more: &str) -> Self {
        let _turn = heavy_turn();
        // A job can tell that SIGCONT has thawed it, but not that a cgroup's freezer has.
        let federation = Federation::with_config(&format!(
            "node.isolation.cgroups = 'off'\n[failover]\nlease = '{LEASE:?}'\n{more}"
        ));
        Self { federation, _turn }
    }
}

impl Deref for Fragile {
    type Target = Federation;

    fn deref(&self) -> &Federation {
        &self.federation
    }
}

#[track_caller]
fn wait_for_state(federation: &Federation, name: &str, state: SubclusterState) -> Subcluster {
    eventually(&format!("{name} to be {state}"), || {
        let all: Vec<Subcluster> = federation.json(&["subclusters"]);
        all.into_iter().find(|one| one.name == name && one.state == state)
    })
}

/// Where the router puts a new app, once that has run.
#[track_caller]
fn home_of_new_app(federation: &Federation) -> String {
    federation.app_when(federation.detach(&["--", "true"]), AppState::Finished).subcluster
}

/// Appends its container and the time to a file until it is released, and notes if it is thawed.
const TICK: &str = r#"
    trap 'touch "$0.thawed"' CONT
    until [ -e "$0.release" ]; do echo "$CONTAINER_ID $(date +%s%3N)" >> "$0"; sleep 0.05; done
"#;

/// A job that starts in `east` and shows when each of its attempts runs.
struct Ticker<'a> {
    federation: &'a Federation,
    id: AppId,
    name: &'static str,
}

impl<'a> Ticker<'a> {
    fn submit(federation: &'a Federation, name: &'static str, options: &[&str]) -> Self {
        let file = federation.sandbox.path(name).display().to_string();
        let args = [&["--subcluster=east"], options, &["--", "bash", "-c", TICK, &file]].concat();
        Self { federation, id: federation.detach(&args), name }
    }

    /// Returns once it is running.
    fn in_mode(federation: &'a Federation, mode: &'static str) -> Self {
        let ticker = Self::submit(federation, mode, &["--tag", &format!("creel.failover={mode}")]);
        ticker.wait_for_attempt(1);
        ticker
    }

    /// Each has an attempt's number and a time.
    fn ticks(&self) -> Vec<(u32, Duration)> {
        let text = fs::read_to_string(self.federation.sandbox.path(self.name)).unwrap_or_default();
        let tick = |line: &str| {
            let (container, millis) = line.strip_suffix('\n')?.split_once(' ')?;
            let container: ContainerId = container.parse().ok()?;
            Some((container.attempt.number, Duration::from_millis(millis.parse().ok()?)))
        };
        text.split_inclusive('\n').filter_map(tick).collect()
    }

    #[track_caller]
    fn wait_for_attempt(&self, number: u32) {
        let what = format!("attempt {number} of {}", self.name);
        wait_until(&what, || self.ticks().iter().any(|(attempt, _)| *attempt == number));
    }

    /// Waits until it has been seen running for `span` more.
    #[track_caller]
    fn runs_for(&self, span: Duration) {
        let latest = || self.ticks().last().unwrap().1;
        let goal = latest() + span;
        wait_until(&format!("{} to run on", self.name), || latest() > goal);
    }

    fn processes(&self) -> Vec<u32> {
        self.federation.sandbox.processes_of(self.id)
    }

    #[track_caller]
    fn wait_for_frost(&self) -> Vec<u32> {
        eventually("the job to freeze", || {
            Some(self.processes())
                .filter(|all| all.len() >= 2 && all.iter().copied().all(is_frozen))
        })
    }

    fn was_thawed(&self) -> bool {
        self.federation.sandbox.path(format!("{}.thawed", self.name)).exists()
    }

    /// Lets it end, and checks that these attempts ran, one strictly after another.
    #[track_caller]
    fn finishes_in(&self, subcluster: &str, attempts: &[u32]) {
        self.federation.sandbox.write(&format!("{}.release", self.name), "");
        let app = self.federation.app_when(self.id, AppState::Finished);
        assert_eq!((app.final_status, &*app.subcluster), (FinalStatus::Succeeded, subcluster));
        assert_eq!(app.attempt, attempts.last().copied());
        let mut turns: Vec<_> = self.ticks().into_iter().map(|(attempt, _)| attempt).collect();
        turns.dedup();
        assert_eq!(turns, attempts);
    }
}
