//! What containers hold and use: their sizes, GPUs and measurements.

use std::collections::BTreeSet;

use creel_config::NodeSettings;
use creel_model::{ContainerId, ErrorKind, NodeUsage, Resource, Utilisation, YarnError};

use super::{Effect, Node, Phase};
use crate::supervisor::{Order, Reading};

impl Node {
    pub fn with_gpus(self, gpus: BTreeSet<u32>) -> Self {
        Self { gpus, ..self }
    }

    /// The lowest free indices. `None` on a node that offers no GPUs.
    pub(super) fn choose_gpus(&self, size: &Resource) -> Result<Option<Vec<u32>>, YarnError> {
        let (wanted, offered) = (size.get(NodeSettings::GPU) as usize, self.gpus.len());
        if wanted > offered {
            let why = format!("the container needs {wanted} GPUs, and this node has {offered}");
            return Err(ErrorKind::Refused.because(why));
        }
        if wanted == 0 {
            return Ok((offered > 0).then(Vec::new));
        }
        let live = self.containers().filter(|(_, phase)| !matches!(phase, Phase::Ended(_)));
        let taken = live.flat_map(|(record, _)| record.gpus.iter().flatten().copied()).collect();
        let chosen: Vec<_> = self.gpus.difference(&taken).copied().take(wanted).collect();
        // The manager grants a container's GPUs anew as soon as it has decided to stop it.
        let busy =
            "this node's GPUs are held by a container that has yet to end; try again shortly";
        if chosen.len() == wanted {
            Ok(Some(chosen))
        } else {
            Err(ErrorKind::Unavailable.because(busy))
        }
    }

    /// Changes a container's size, and so its limits. One that already uses more memory is killed.
    /// A change that comes twice, or after a later one, does nothing.
    pub fn resize(
        &mut self,
        id: ContainerId,
        size: Resource,
        version: u32,
    ) -> Result<(), YarnError> {
        let (record, phase) = self.live_mut(id)?;
        if version <= record.version {
            return Ok(());
        }
        if size.get(NodeSettings::GPU) != record.size.get(NodeSettings::GPU) {
            let why = "a container keeps the GPUs that it started with; ask for another container";
            return Err(ErrorKind::Refused.because(why));
        }
        (record.size, record.version) = (size.clone(), version);
        let tell = (*phase == Phase::Running).then(|| Effect::Tell(Order::Resize(id, size)));
        let save = Effect::Save(record.clone());
        self.effects.extend([save].into_iter().chain(tell));
        Ok(())
    }

    pub fn measured(&mut self, readings: Vec<(ContainerId, Reading)>) {
        self.readings.extend(readings.into_iter().filter(|(id, _)| self.held.contains_key(id)));
    }

    pub fn utilisation(&self) -> Utilisation {
        let sum =
            |part: fn(Utilisation) -> u64| self.readings.values().map(|it| part(it.now)).sum();
        Utilisation {
            memory_mb: sum(|used| used.memory_mb),
            millicores: sum(|used| used.millicores),
        }
    }

    /// With nothing for the machine as a whole.
    pub fn usage(&self) -> NodeUsage {
        NodeUsage {
            containers: self.utilisation(),
            machine: Utilisation::default(),
            consumed: self.readings.iter().map(|(id, reading)| (*id, reading.total)).collect(),
        }
    }
}
