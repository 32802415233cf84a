//! Errors name the file, the line and the fix.

use creel_simulator::Scenario;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::Trial;

const NODES: &str = "[[nodes]]\nmemory = \"8GiB\"\nvcores = 8\n";
const APP: &str = "[[apps]]\nname = \"a\"\ncontainers = 1\nduration = \"1s\"\n";
const JOB: &str = r#"{"job.start.ms": 0, "job.tasks": [{"container.duration.ms": 5}]}"#;
const LINE: &str = "job0\t1\t1\t100\t0\t0\r\n";

#[test]
fn a_bad_file_is_refused_with_its_line_and_a_fix() {
    let scenario = |rest: &str| format!("{NODES}{APP}{rest}");
    let second_job = |from, to| format!("{JOB}\n{}", JOB.replace(from, to));
    let cases = [
        (scenario("contaners = 2"), "input:8", "expected one of `name`"),
        (scenario("at = 30"), "input:8", "such as \"90s\""),
        (scenario("memory = \"12\""), "input:8", "a number and a unit"),
        (scenario("prefer = [\"node2\"]"), "input:4", "such as \"node1\""),
        (scenario("count = 2000000"), "input:4", "lower the count"),
        (scenario(APP), "input:8", "rename one"),
        (scenario("[[apps]]\ncontainers = 1"), "input:8", "duration = \"5m\""),
        (format!("{NODES}count = 999999999999\n{APP}"), "input:1", "lower `count`"),
        (APP.into(), "input:1", "add [[nodes]]"),
        (NODES.into(), "input", "add [[apps]]"),
        (format!("queues = \"gone.xml\"\n{NODES}{APP}"), "gone.xml", "No such file"),
        (format!("{LINE}\r\njob1\t2\t1\t100\r\n"), "input:3", "six columns"),
        (format!("{LINE}job1\t2\t1\t1.5\t0\t0"), "input:2", "input bytes is \"1.5\""),
        (format!("{LINE}Total\t1\t1\t100\t0\t0"), "input:2", "row of totals"),
        (second_job("5", "-5"), "input:2", "whole number"),
        (second_job("duration", "end"), "input:2", "give \"container.duration.ms\""),
        (second_job("}]}", ""), "input:2", "ends inside a job"),
        (second_job("\"job.start.ms", "\"start"), "input:2", "no \"job.start.ms\""),
        (r#"{"creel.version": 2}"#.into(), "input:1", "upgrade Creel"),
        ("<configuration/>".into(), "input", "--queues"),
        ("\n".into(), "input", "is empty"),
        ("a\nb\0".into(), "input:2", "UTF-8"),
    ];
    for (text, place, fix) in cases {
        let error = Trial::new("input", &text).error();
        assert!(error.contains(place) && error.contains(fix), "{text}\ngave: {error}");
    }
}

#[test]
fn a_policy_that_cannot_schedule_is_refused() {
    let mut trial = Trial::scenario(&format!("{NODES}{APP}"));
    for (policy, cause) in
        [("fairr", "fair"), ("weighted", "routing"), ("./gone.wasm", "cannot read")]
    {
        trial.choices.policies = vec![policy.into()];
        assert!(trial.error().contains(cause), "{}", trial.error());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_loads_or_is_named_in_an_error(
        clean in prop::sample::select(vec![format!("{NODES}{APP}"), JOB.repeat(2), LINE.repeat(2)]),
        place: prop::sample::Index,
        damage in "[-0-9e{}\\[\\]\",=\t\né]{0,6}",
    ) {
        let at = place.index(clean.len());
        let trial = Trial::new("input", format!("{}{damage}{}", &clean[..at], &clean[at + 1..]));
        if let Err(error) = Scenario::load(&trial.input, &trial.shape) {
            prop_assert!(error.to_string().contains("input"), "{error}");
        }
    }
}
