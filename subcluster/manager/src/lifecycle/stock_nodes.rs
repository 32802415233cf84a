//! Hadoop's own NodeManagers, which know nothing of leases or moves.

use creel_model::{
    ContainerState, ContainerStatus, ErrorKind, HeartbeatReply, NodeId, SignalCommand, YarnError,
};

use super::Manager;
use super::node::Node;

impl Manager {
    pub(super) fn check_kind_of_node(&self, stock: bool) -> Result<(), YarnError> {
        if stock && !self.settings.stock_nodes {
            return Err(ErrorKind::Refused.because(
                "this manager takes Hadoop's NodeManagers only with `manager.stock-nodes = true`",
            ));
        }
        Ok(())
    }

    /// A stock node gets no container until a lease has been renewed, which tells the federation
    /// not to count on this subcluster's fences. Apps from before the setting still carry one.
    pub(super) fn is_unannounced(&self, node: &Node) -> bool {
        let is_federated = self.settings.subcluster.is_some();
        node.stock && node.health.healthy && is_federated && self.tenure.confirmed_epoch.is_none()
    }

    /// A stock node stops a container with SIGTERM, on which a master may delete what its successor
    /// needs. So it is first told to send SIGKILL.
    pub(super) fn stop_moved_on_stock_node(
        &self,
        id: &NodeId,
        held: &[ContainerStatus],
        reply: &mut HeartbeatReply,
    ) {
        let Node { stock: true, last_reply, .. } = &self.nodes[id] else { return };
        let running = held.iter().filter(|status| status.state != ContainerState::Complete);
        for ContainerStatus { id, .. } in running {
            if self.apps.get(&id.app()).is_some_and(|app| app.record.moved)
                && !self.leaves_in_peace(id.app())
            {
                let signal = (*id, SignalCommand::Forceful);
                // One that outlives the signal has no process yet.
                if last_reply.containers_to_signal.contains(&signal) {
                    reply.containers_to_stop.push(*id);
                }
                reply.containers_to_signal.push(signal);
            }
        }
    }
}
