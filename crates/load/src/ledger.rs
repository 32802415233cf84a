//! What one node holds. It frees a container before the server hears so, and takes one only after
//! the server has granted it, so any excess here is the server's.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use creel_model::{
    Container, ContainerId, ContainerStatus, ExitStatus, MasterKey, RecoveredContainer, Resource,
    Time,
};

use crate::workload::NODE;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Oldest first, with their memory.
    running: VecDeque<(ContainerId, u64)>,
    used_mb: u64,
    /// Until a heartbeat has carried the news.
    ended: Vec<ContainerStatus>,
    pub container_key: Option<MasterKey>,
}

impl Ledger {
    pub fn start(&mut self, Container { id, node, size, .. }: &Container) -> Result<()> {
        ensure!(self.running.iter().all(|(held, _)| held != id), "{id} was granted twice");
        self.running.push_back((*id, size.memory_mb));
        self.used_mb += size.memory_mb;
        let (used, memory) = (self.used_mb, NODE.memory_mb);
        ensure!(used <= memory, "{id} overcommits {node}, which now holds {used} of {memory} MiB");
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.running.len()
    }

    pub fn fill(&self) -> f64 {
        self.used_mb as f64 / NODE.memory_mb as f64
    }

    /// Returns whether there was one.
    pub fn end_oldest(&mut self) -> bool {
        self.end(0, ExitStatus::SUCCESS)
    }

    pub fn stop(&mut self, id: ContainerId) {
        if let Some(place) = self.running.iter().position(|(held, _)| *held == id) {
            self.end(place, ExitStatus::KILLED_BY_MANAGER);
        }
    }

    fn end(&mut self, place: usize, exit: ExitStatus) -> bool {
        let Some((id, memory_mb)) = self.running.remove(place) else { return false };
        self.used_mb -= memory_mb;
        self.ended.push(ContainerStatus::complete(id, exit, ""));
        true
    }

    pub fn statuses(&self) -> Vec<ContainerStatus> {
        let running = self.running.iter().map(|(id, _)| ContainerStatus::running(*id));
        running.chain(self.ended.iter().cloned()).collect()
    }

    pub fn forget_ended(&mut self) {
        self.ended.clear();
    }

    pub fn to_recover(&self) -> Vec<RecoveredContainer> {
        let describe = |(id, memory_mb): &(ContainerId, u64)| RecoveredContainer {
            status: ContainerStatus::running(*id),
            size: Resource::new(*memory_mb, 1),
            priority: 0,
            request_id: 0,
            created: Time(1),
            version: 0,
        };
        self.running.iter().map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::node_id;

    fn half_a_node(sequence: u64) -> Container {
        Container {
            id: format!("container_1_0001_01_{sequence}").parse().unwrap(),
            node: node_id(0),
            node_http: String::new(),
            size: Resource::new(NODE.memory_mb / 2, 1),
            priority: 0,
            request_id: 0,
            version: 0,
            token: None,
        }
    }

    #[test]
    fn a_grant_that_is_repeated_or_does_not_fit_is_a_fault() {
        let mut node = Ledger::default();
        let fault = |node: &mut Ledger, id| node.start(&half_a_node(id)).unwrap_err().to_string();
        node.start(&half_a_node(1)).unwrap();
        assert!(fault(&mut node, 1).contains("granted twice"));
        node.start(&half_a_node(2)).unwrap();
        assert!(node.end_oldest());
        node.start(&half_a_node(3)).unwrap();
        assert!(fault(&mut node, 4).contains("overcommits 127.1.0.0:8041"));
    }
}
