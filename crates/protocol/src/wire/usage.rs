//! What containers really use.

use creel_model::{Consumption, ContainerId, Utilisation};

use super::ids::ContainerIdProto;
use super::{AtLeastZero, Wire, pack};
use crate::Result;

const MILLICORES_PER_CORE: f64 = 1000.0;

message! {
    UtilisationProto {
        1 => memory_mb: i32,
        2 => virtual_memory_mb: i32,
        3 => cores: f32,
    }
}

mirror! {
    ConsumptionProto for Consumption {
        1 => memory_mb_millis: i64,
        2 => cpu_millis: i64,
        3 => peak: UtilisationProto,
    }
}

pair!(ConsumedProto(ContainerIdProto, ConsumptionProto) for (ContainerId, Consumption););

impl Wire<Utilisation> for UtilisationProto {
    fn pack(used: Utilisation) -> Self {
        let cores = (used.millicores as f64 / MILLICORES_PER_CORE) as f32;
        Self { memory_mb: pack(used.memory_mb), virtual_memory_mb: 0, cores }
    }

    fn unpack(self) -> Result<Utilisation> {
        Ok(Utilisation {
            memory_mb: field!(self.memory_mb as AtLeastZero),
            // The cast turns a stock node's -1, for "unknown", into 0.
            millicores: (f64::from(self.cores) * MILLICORES_PER_CORE).round() as u64,
        })
    }
}
