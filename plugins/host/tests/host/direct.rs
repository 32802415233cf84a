//! A scheduling plugin that is called directly is told and answers just what Wasmtime's component
//! layer would have it.

use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use creel_plugin_host::{Component, Host, LoadError, Plugin};
use creel_policy::scheduling::{
    AppFacts, AskRow, Interests, NodeFacts, NodeRow, Ordering, QueueFacts, Row, VictimRow,
};
use prometheus::{Registry, TextEncoder};
use proptest::option::of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::guests::{edited, fixture, unmarked};
use crate::load;

const GRANTS: &str = "[capabilities]\nlog = true\nmetrics = ['granted']";
const TEXT: &str = "(?s).{0,9}";

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);

/// Called directly, and as a component.
static ECHOES: LazyLock<[Plugin; 2]> = LazyLock::new(|| {
    let (host, echo, config) =
        (Host::new().unwrap(), fixture("echo"), toml::from_str(GRANTS).unwrap());
    host.register_metrics(&REGISTRY).unwrap();
    [("direct", &echo), ("component", &unmarked(&echo))]
        .map(|(name, it)| host.load(name, it, &config).unwrap())
});

prop_compose! {
    /// Their ids are still to be given.
    fn facts()(
        [path, application_id, name, user, host, rack] in [TEXT; 6],
        (parent, leaf, size_based_weight) in any::<(Option<u32>, bool, bool)>(),
        ordering in prop::sample::select(&[
            Ordering::Fifo, Ordering::Fair, Ordering::Drf, Ordering::Utilization,
            Ordering::PriorityUtilization,
        ][..]),
        (queue, priority, submitted, deadline) in any::<(u32, i32, f64, Option<f64>)>(),
        tags in prop::collection::vec(TEXT, 0..3),
        label in of(TEXT),
    ) -> (QueueFacts, AppFacts, NodeFacts) {
        (
            QueueFacts { id: 0, parent, path, leaf, ordering, size_based_weight },
            AppFacts { id: 0, queue, application_id, name, user, tags, priority, submitted, deadline },
            NodeFacts { id: 0, host, rack, label },
        )
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default()
    })]

    #[test]
    fn facts_and_rows_arrive_alike(
        mut facts in prop::collection::vec(facts(), 0..4),
        [now, first, last] in any::<[f64; 3]>(),
    ) {
        let (mut rows, mut shortlist) = (Vec::new(), Vec::new());
        for (id, (queue, app, node)) in (0..).zip(&mut facts) {
            (queue.id, app.id, node.id) = (id, id, id);
            rows.push(Row { id, weight: first, guaranteed_share: last, ..Row::default() });
            shortlist.push(NodeRow { id, free_mb: first, total_vcores: last, ..NodeRow::default() });
        }
        let (queues, apps, nodes): (Vec<_>, Vec<_>, Vec<_>) = facts.into_iter().collect();
        let ask = AskRow { app: 7, queue: 8, is_master: true, memory_mb: first, vcores: last };
        let [direct, component] = ECHOES.each_ref().map(|plugin| {
            let (mut policy, mut keys, mut scores) = (plugin.scheduling().unwrap(), vec![], vec![]);
            policy.describe_queues(&queues).unwrap();
            policy.describe_apps(&apps).unwrap();
            policy.describe_nodes(&nodes).unwrap();
            policy.keys(now, &rows, &mut keys).unwrap();
            policy.score_nodes(now, &ask, &shortlist, &mut scores).unwrap();
            (keys, scores)
        });
        prop_assert_eq!((direct.0.len(), direct.1.len()), (rows.len(), rows.len()));
        prop_assert_eq!(direct, component);
    }
}

#[test]
fn more_rows_than_the_standing_list_holds_are_all_answered() {
    let fifo = Component::bundled("fifo").unwrap();
    let rows: Vec<_> =
        (0..2500).map(|priority| Row { is_app: true, priority, ..Row::default() }).collect();
    for component in [unmarked(&fifo), fifo] {
        let mut policy = load(&component, "").unwrap().scheduling().unwrap();
        let (path, ordering) = ("root".into(), Ordering::Fifo);
        let root = QueueFacts {
            id: 0,
            parent: None,
            path,
            leaf: true,
            ordering,
            size_based_weight: false,
        };
        policy.describe_queues(&[root]).unwrap();
        // Together these rows are larger than a plugin's memory, so none may be left unfreed.
        for _ in 0..500 {
            let mut keys = Vec::new();
            policy.keys(0.0, &rows, &mut keys).unwrap();
            assert!(
                keys.iter().map(|key| -key[0]).eq(rows.iter().map(|row| f64::from(row.priority)))
            );
        }
    }
}

#[test]
fn interests_are_read_alike() {
    let rekey_every = Some(Duration::from_millis(1 << 33 | 5));
    let stated =
        Interests { reads_apps: true, scores_nodes: true, scores_victims: false, rekey_every };
    assert_eq!(ECHOES.each_ref().map(|it| it.scheduling().unwrap().interests(0)), [stated; 2]);
}

#[test]
fn the_log_and_metrics_are_reached_alike() {
    let [direct, component] = ECHOES.each_ref().map(|plugin| {
        let (file, mut scores) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        let log = tracing_subscriber::fmt().with_ansi(false).with_writer(file.reopen().unwrap());
        let victims = [VictimRow { memory_mb: 512.0, ..VictimRow::default() }];
        tracing::subscriber::with_default(log.finish(), || {
            plugin.scheduling().unwrap().score_victims(1.0, 9, &victims, &mut scores).unwrap();
        });
        let written = fs::read_to_string(file).unwrap();
        assert!(
            written.contains("WARN") && written.contains("queue 9 gives up 512 MiB"),
            "{written}"
        );
        scores
    });
    assert_eq!(direct, component);
    let page = TextEncoder::new().encode_to_string(&REGISTRY.gather()).unwrap();
    for line in [r#"{name="granted",plugin="direct"} 2"#, r#"{name="granted",plugin="direct"} 0.5"#]
    {
        assert!(page.contains(line), "{page}");
    }
}

#[test]
fn an_allocator_that_calls_the_host_without_end_is_a_fault() {
    for plugin in &*ECHOES {
        let mut policy = plugin.scheduling().unwrap();
        policy.score_victims(0.0, u32::MAX, &[VictimRow::default()], &mut vec![]).unwrap_err();
    }
}

#[test]
fn a_module_built_from_an_altered_interface_is_refused() {
    let altered =
        edited(&Component::bundled("fifo").unwrap(), "size-based-weight", "some-other-fields");
    assert!(matches!(load(&altered, ""), Err(LoadError::Mismatch(_))));
}
