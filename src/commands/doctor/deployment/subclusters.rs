//! Whether each subcluster can take work.

use creel_api::views::{FailoverHold, Node, Subcluster, SubclusterState};
use creel_model::NodeState;

use crate::commands::doctor::finding::{Verdict, failure, ok, or_ok, warning};

const NODES_NAMED: usize = 5;

pub(super) fn state(Subcluster { name, state, problem, .. }: &Subcluster) -> Verdict {
    use SubclusterState::*;
    let problem = problem.iter().map(|it| format!(": {it}")).collect::<String>();
    let message = format!("{name} is {}{problem}", state.as_str());
    match state {
        Running | Standby => ok(format!("{message}, and a manager leads it")),
        Drained | Evacuated => {
            warning(message, format!("when it is ready, run `creel subcluster restore {name}`"))
        }
        Degraded => warning(
            message,
            "check that its manager reaches `manager.routers`, and the routers their store",
        ),
        Full => failure(
            message,
            format!(
                "find the flood in `creel queues`, or run `creel subcluster limit {name} --active-apps N`"
            ),
        ),
        Stalled => failure(
            message,
            format!("check its store, then run `creel subcluster handover {name}`"),
        ),
        Unreachable => {
            failure(message, "start its managers, or look for `cannot lead` in their logs")
        }
        Lost => failure(
            message,
            format!("bring a manager back, or see `creel subcluster evacuate {name} --dry-run`"),
        ),
    }
}

pub(super) fn nodes(subclusters: &[Subcluster], nodes: &[Node]) -> Vec<Verdict> {
    use SubclusterState::{Lost, Unreachable};
    let heard = subclusters.iter().filter(|it| !matches!(it.state, Unreachable | Lost));
    heard.flat_map(|subcluster| nodes_in(subcluster, nodes)).collect()
}

fn nodes_in(
    Subcluster { name, nodes: usable, state, .. }: &Subcluster,
    nodes: &[Node],
) -> Vec<Verdict> {
    let with = |state| nodes.iter().filter(move |it| it.subcluster == *name && it.state == state);
    let mut troubles = Vec::new();
    if *usable == 0 && !matches!(state, SubclusterState::Drained | SubclusterState::Evacuated) {
        let fix = "start its nodes, and run `creel doctor --config FILE` on one that does not join";
        troubles.push(failure(format!("{name} has no node that can take containers"), fix));
    }
    let restart = "start the node there, or check its network";
    for (state, fix) in [
        (NodeState::Unhealthy, "mend what each reports; it returns by itself"),
        (NodeState::Lost, restart),
    ] {
        let count = with(state).count();
        let named =
            with(state).take(NODES_NAMED).map(|it| format!("\n{} {}", it.id, it.health_report));
        let message =
            format!("{name} has {count} {}:{}", state.as_str(), named.collect::<String>());
        troubles.extend((count > 0).then(|| warning(message, fix)));
    }
    if let silent @ 1.. = with(NodeState::Running).count().saturating_sub(*usable as usize) {
        let fix = format!("look for `up == 0` in Prometheus, and {restart}");
        troubles.push(warning(format!("{name} has {silent} that missed their heartbeats"), fix));
    }
    or_ok(troubles, format!("{name} has {usable} that can take containers"))
}

pub(super) fn failover(hold: &FailoverHold) -> Verdict {
    match hold.held {
        true => warning(
            "it is held, so a subcluster that was lost would keep its apps",
            "once maintenance is over, run `creel failover resume`",
        ),
        false => ok("it is not held"),
    }
}
