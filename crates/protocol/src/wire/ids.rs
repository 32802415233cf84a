//! Identifiers. An absent number reads as -1, so that a missing id is refused.

use creel_model::{AppId, AttemptId, ContainerId, NodeId};

use super::{AtLeastZero, Codec, Wire, pack};
use crate::Result;

mirror! {
    AppIdProto for AppId {
        1 => sequence: i32 = "-1",
        2 => cluster_timestamp: i64 = "-1",
    }

    AttemptIdProto for AttemptId {
        1 => app: AppIdProto,
        2 => number: i32 = "-1",
    }

    ContainerIdProto for ContainerId {
        2 => attempt: AttemptIdProto,
        3 => id: i64 as SameBits,
    }

    NodeIdProto for NodeId {
        1 => host: String,
        2 => port: i32 = "-1",
    }
}

wrapper!(PriorityProto(1 => i32) for i32;);

/// A stock manager lists an excluded host that never joined with the port -1.
impl Codec<NodeId, NodeIdProto> for AtLeastZero {
    fn pack(self, node: NodeId) -> NodeIdProto {
        pack(node)
    }

    fn unpack(self, node: NodeIdProto) -> Result<NodeId> {
        NodeIdProto { port: node.port.max(0), ..node }.unpack()
    }
}

/// A high epoch sets a container id's top bit, which Java reads as a sign.
struct SameBits;

impl Codec<u64, i64> for SameBits {
    fn pack(self, id: u64) -> i64 {
        id.cast_signed()
    }

    fn unpack(self, id: i64) -> Result<u64> {
        Ok(id.cast_unsigned())
    }
}
