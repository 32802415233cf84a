//! The SDK's `scheduling` module, over native types.

#[path = "../../sdk/src/scheduling/cluster.rs"]
mod cluster;
#[path = "../../sdk/src/scheduling/orders.rs"]
mod orders;
#[path = "../../sdk/src/scheduling/policy.rs"]
mod policy;

pub use cluster::Cluster;
use creel_policy::Fault;
pub use creel_policy::scheduling::*;
pub use orders::key_by;
pub use policy::Scheduling;

struct Native<P> {
    policy: P,
    cluster: Cluster,
}

pub(crate) fn native(policy: impl Scheduling + Send + 'static) -> Box<dyn SchedulingPolicy> {
    Box::new(Native { policy, cluster: Cluster::default() })
}

impl<P: Scheduling + Send> SchedulingPolicy for Native<P> {
    fn describe_queues(&mut self, queues: &[QueueFacts]) -> Result<(), Fault> {
        queues.iter().for_each(|queue| self.cluster.add_queue(queue.clone()));
        Ok(())
    }

    fn interests(&self, _queue: u32) -> Interests {
        self.policy.interests()
    }

    fn describe_apps(&mut self, apps: &[AppFacts]) -> Result<(), Fault> {
        apps.iter().for_each(|app| self.cluster.add_app(app.clone()));
        Ok(())
    }

    fn describe_nodes(&mut self, nodes: &[NodeFacts]) -> Result<(), Fault> {
        nodes.iter().for_each(|node| self.cluster.add_node(node.clone()));
        Ok(())
    }

    fn keys(&mut self, now: f64, rows: &[Row], out: &mut Vec<Key>) -> Result<(), Fault> {
        self.cluster.now = now;
        out.extend(rows.iter().map(|row| self.policy.key(&self.cluster, row)));
        Ok(())
    }

    fn score_nodes(
        &mut self,
        now: f64,
        ask: &AskRow,
        nodes: &[NodeRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        self.cluster.now = now;
        out.extend(nodes.iter().map(|node| self.policy.score_node(&self.cluster, ask, node)));
        Ok(())
    }

    fn score_victims(
        &mut self,
        now: f64,
        queue: u32,
        victims: &[VictimRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        self.cluster.now = now;
        out.extend(
            victims.iter().map(|victim| self.policy.score_victim(&self.cluster, queue, victim)),
        );
        Ok(())
    }
}
