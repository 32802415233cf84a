//! Sizes and labels that an operator gives nodes.

use super::*;

const SMALL: Resource = Resource::new(2048, 2);

impl Rig {
    fn resize(
        &mut self,
        capacity: Resource,
        fit_within: Option<Duration>,
    ) -> Result<(), YarnError> {
        let sizes = [(node(), NewSize { capacity, fit_within })].into();
        let outcome = self.manager.resize_nodes(sizes, self.now);
        self.settle();
        outcome
    }

    fn add_label(&mut self, label: &str, exclusive: bool) -> Result<(), YarnError> {
        self.manager.add_labels([(label.into(), exclusive)].into(), self.now)
    }

    fn remove_label(&mut self, label: &str) -> Result<(), YarnError> {
        let outcome = self.manager.remove_labels(&[label.into()].into(), self.now);
        self.settle();
        outcome
    }

    fn relabel(&mut self, node: NodeId, label: Option<&str>) -> Result<(), YarnError> {
        let labels = [(node, label.map(String::from))].into();
        let outcome =
            self.manager.relabel(Relabelling { labels, known_nodes_only: true }, self.now);
        self.settle();
        outcome
    }
}

#[track_caller]
fn assert_refused(outcome: Result<(), YarnError>, cause: &str) {
    let refusal = outcome.unwrap_err().message;
    assert!(refusal.contains(cause), "{refusal}");
}

#[test]
fn a_size_outlasts_restarts_until_the_node_offers_another() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    rig.resize(GIB, None).unwrap();
    let reply = rig.allocate(attempt, 0, 1).unwrap();
    assert_eq!((reply.granted, &reply.updated_nodes[0].capacity), (vec![], &GIB));
    rig.resize(Resource::default(), None).unwrap();

    rig.restart();
    rig.register_node(NODE_SIZE);
    rig.wait(MINUTE);
    assert_eq!(rig.node_report().capacity, Resource::default());
    assert!(rig.manager.containers.contains(master));

    rig.register_node(SMALL);
    rig.register_node(NODE_SIZE);
    assert_eq!(rig.node_report().capacity, NODE_SIZE);
}

#[test]
fn a_larger_node_takes_more() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    assert_eq!(rig.allocate(attempt, 0, 10).unwrap().granted.len(), 7);
    rig.resize(Resource::new(10_240, 10), None).unwrap();
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap().granted.len(), 2);
}

#[test]
fn with_a_time_limit_the_newest_tasks_are_warned_and_then_preempted() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let tasks: Vec<_> =
        rig.allocate(attempt, 0, 3).unwrap().granted.iter().map(|it| it.id).collect();
    rig.resize(GIB, Some(MINUTE)).unwrap();
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap().preempting, tasks);
    rig.resize(SMALL, Some(MINUTE)).unwrap();
    assert_eq!(rig.allocate(attempt, 2, 0).unwrap().preempting, tasks[1..]);

    rig.wait(MINUTE);
    let ended = rig.allocate(attempt, 3, 0).unwrap().completed;
    let ended: Vec<_> = ended.iter().map(|status| (status.id, status.exit)).collect();
    assert_eq!(ended, [tasks[2], tasks[1]].map(|id| (id, ExitStatus::PREEMPTED)));
}

#[test]
fn a_bad_size_changes_nothing() {
    let mut rig = Rig::new("");
    assert_refused(rig.resize(SMALL.with("gpu", 1), None), "\"gpu\"");
    assert_refused(rig.resize(Resource::new(1 << 60, 1), None), "larger units");
    assert_eq!(rig.node_report().capacity, NODE_SIZE);
    rig.manager.unregister_node(&node(), rig.now);
    assert_refused(rig.resize(SMALL, None), "no live node n1:1");
}

#[test]
fn a_relabelled_node_keeps_its_containers_and_serves_its_new_label_after_a_restart_too() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    assert_refused(rig.relabel(node(), Some("gpu")), "-addToClusterNodeLabels");
    rig.add_label("gpu", true).unwrap();
    rig.relabel(node(), Some("gpu")).unwrap();
    let reply = rig.allocate(attempt, 0, 1).unwrap();
    assert_eq!((reply.granted, reply.updated_nodes[0].label.as_deref()), (vec![], Some("gpu")));

    rig.restart();
    assert_eq!(rig.seen.status.node_labels, [("gpu".into(), true)].into());
    rig.register_node(NODE_SIZE);
    assert_eq!(rig.node_report().label.as_deref(), Some("gpu"));
    assert!(rig.manager.containers.contains(master));

    rig.register_master(attempt);
    rig.remove_label("gpu").unwrap();
    assert_eq!((&rig.node_report().label, rig.seen.status.node_labels.len()), (&None, 0));
    assert_eq!(rig.allocate(attempt, 0, 1).unwrap().granted.len(), 1);
}

#[test]
fn a_shared_label_lends_its_nodes_also_after_the_queues_are_refreshed() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    rig.add_label("spare", false).unwrap();
    rig.relabel(node(), Some("spare")).unwrap();
    rig.manager.set_queues(QueueConfig::default(), rig.now).unwrap();
    rig.allocate(attempt, 0, 1).unwrap();
    rig.wait(MINUTE);
    assert_eq!(rig.seen.status.node_labels, [("spare".into(), false)].into());
    assert_eq!(rig.node_report().containers, 2);
    assert_refused(rig.add_label("spare", true), "exclusive=false");
}

#[test]
fn a_hosts_label_replaces_those_of_its_nodes_and_a_later_one_for_a_node_wins() {
    let mut rig = Rig::new("");
    ["a", "b"].iter().for_each(|label| rig.add_label(label, true).unwrap());
    for (name, label) in [(node(), Some("a")), (node().whole_host(), Some("b")), (node(), None)] {
        rig.relabel(name, label).unwrap();
        assert_eq!(rig.node_report().label.as_deref(), label);
    }
    assert_refused(rig.relabel(NodeId { port: 9, ..node() }, None), "n1:9");
}

#[test]
fn a_bad_label_is_not_added_and_one_in_use_is_not_removed() {
    let mut rig = Rig::new("");
    for name in ["", "-a", "a b", "*"] {
        assert_refused(rig.add_label(name, true), "cannot be a label");
    }
    assert_refused(rig.remove_label("gpu"), "no label \"gpu\"");

    let own = NodeRegistration { label: Some("gpu".into()), ..rig.registration() };
    rig.manager.register_node(own, rig.now);
    assert_refused(rig.remove_label("gpu"), "its own settings");

    let queues = QueueConfig { shared_labels: ["gpu".into()].into(), ..QueueConfig::default() };
    rig.manager.set_queues(queues, rig.now).unwrap();
    assert_refused(rig.remove_label("gpu"), "the queues name");
}
