//! Comparisons, on seeded synthetic load.

use std::fmt::Write;

use creel_plugin_host::Component;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Trial, of_apps};

/// 150 apps on 160 GiB, which arrive up to `gap` seconds apart. Some have time to spare.
fn synthetic(seed: u64, gap: u32, policies: [&str; 2]) -> Trial {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut toml = String::from("nodes = [{ count = 10, memory = \"16GiB\", vcores = 16 }]\n");
    let mut at = 0;
    for _ in 0..150 {
        at += random.random_range(0..=gap);
        let (containers, memory) = (random.random_range(1..=40), random.random_range(1..=3));
        let duration = random.random_range(20..=100);
        let deadline = duration * if random.random_bool(0.4) { 2 } else { 20 };
        writeln!(
            toml,
            "[[apps]]\nat = \"{at}s\"\ncontainers = {containers}\nmemory = \"{memory}GiB\"\n\
             duration = \"{duration}s\"\ndeadline = \"{deadline}s\""
        )
        .unwrap();
    }
    let mut trial = Trial::scenario(&toml);
    trial.choices.policies = policies.map(Into::into).into();
    trial
}

#[test]
fn binpack_does_the_same_work_on_fewer_nodes_than_fair() {
    let [fair, binpack] =
        synthetic(1, 120, ["fair", "binpack"]).compared().map(|mut it| it["summary"].take());
    assert_eq!(fair["tasks_started"], binpack["tasks_started"]);
    let [fair, binpack] =
        [fair, binpack].map(|it| it["utilization"]["busy_nodes"].as_f64().unwrap());
    assert!(binpack < 0.75 * fair, "{binpack} against {fair}");
}

#[test]
fn deadline_misses_fewer_deadlines_than_fair() {
    let runs = synthetic(2, 28, ["fair", "deadline"]).compared();
    let [fair, deadline] = runs.map(|it| it["summary"]["deadlines"]["missed"].as_u64().unwrap());
    assert!(deadline * 2 < fair, "{deadline} against {fair}");
}

#[test]
fn a_candidate_file_runs_exactly_as_the_same_policy_does_by_name() {
    let mut trial = synthetic(3, 28, ["deadline", ""]);
    let file = trial.write("candidate.wasm", Component::bundled("deadline").unwrap().bytes());
    trial.choices.policies[1] = file;
    let [mut bundled, mut candidate] = trial.compared();
    assert_eq!([bundled["name"].take(), candidate["name"].take()], ["deadline", "candidate.wasm"]);
    assert_eq!(bundled, candidate);

    trial.choices.policy_configs = vec![trial.write("plugin.toml", "settings.haste = 1")];
    let error = trial.error();
    assert!(error.contains("candidate.wasm") && error.contains("haste"), "{error}");
}

#[test]
fn two_queue_files_are_compared_on_the_same_load() {
    let mut trial = Trial::scenario(
        r#"nodes = [{ memory = "8GiB", vcores = 8 }]
        apps = [{ name = "job", queue = "a", containers = 8, duration = "1m" }]"#,
    );
    trial.choices.queues = [("tight.toml", 25), ("loose.toml", 100)]
        .map(|(name, maximum)| {
            let a = format!("a = {{ capacity = \"25%\", maximum = \"{maximum}%\" }}");
            trial.write(name, format!("[queues.root]\n{a}\nb.capacity = \"75%\""))
        })
        .into();
    assert_eq!(trial.compared().map(|run| of_apps(&run, "ended_s", ["job"])), [[240.0], [60.0]]);
}
