//! Containers: asked for, granted and ended.

use bytes::Bytes;
use creel_model::{Ask, Container, ContainerStatus, ErrorKind, NodeToken, Resource, Token};

use super::ids::{ContainerIdProto, NodeIdProto, PriorityProto};
use super::resource::ResourceProto;
use super::{Wire, pack, refuse_if};
use crate::Result;

const OPPORTUNISTIC: i32 = 2;
const GUARANTEED: i32 = 1;

mirror! {
    TokenProto for Token {
        1 => identifier: Bytes,
        2 => password: Bytes,
        3 => kind: String,
        4 => service: String,
    }

    NodeTokenProto for NodeToken {
        1 => node: NodeIdProto,
        2 => token: TokenProto,
    }

    ContainerProto for Container {
        1 => id: ContainerIdProto,
        2 => node: NodeIdProto,
        3 => node_http: String,
        4 => size: ResourceProto,
        5 => priority: PriorityProto,
        6 => token: Option<TokenProto>,
        8 => request_id: i64 = "-1",
        9 => version: i32,
    }

    ContainerStatusProto for ContainerStatus {
        1 => id: ContainerIdProto,
        2 => state: i32,
        3 => diagnostics: String,
        4 => exit: i32 = "-1000",
    }
}

message! {
    AskProto {
        1 => priority: PriorityProto,
        2 => location: String,
        3 => size: ResourceProto,
        4 => count: i32,
        5 => relax_locality: bool = "true",
        6 => label: Option<String>,
        7 => execution: ExecutionProto,
        8 => request_id: i64 = "-1",
    }

    SizedStatusProto {
        1 => id: ContainerIdProto,
        2 => state: i32,
        3 => diagnostics: String,
        4 => exit: i32 = "-1000",
        5 => size: ResourceProto,
    }

    ExecutionProto {
        1 => kind: i32 = "1",
        2 => enforced: bool,
    }
}

impl Wire<(ContainerStatus, Resource)> for SizedStatusProto {
    fn pack((status, size): (ContainerStatus, Resource)) -> Self {
        let ContainerStatusProto { id, state, diagnostics, exit } = pack(status);
        Self { id, state, diagnostics, exit, size: pack(size) }
    }

    fn unpack(self) -> Result<(ContainerStatus, Resource)> {
        let Self { id, state, diagnostics, exit, size } = self;
        Ok((ContainerStatusProto { id, state, diagnostics, exit }.unpack()?, size.unpack()?))
    }
}

impl Wire<Ask> for AskProto {
    fn pack(ask: Ask) -> Self {
        Self {
            priority: pack(ask.priority),
            location: pack(ask.location),
            size: pack(ask.size),
            count: pack(ask.count),
            relax_locality: ask.relax_locality,
            label: ask.label,
            execution: ExecutionProto { kind: GUARANTEED, enforced: false },
            request_id: ask.request_id,
        }
    }

    fn unpack(self) -> Result<Ask> {
        self.read().map_err(|error| ErrorKind::InvalidResourceRequest.because(error.message))
    }
}

impl AskProto {
    fn read(self) -> Result<Ask> {
        let opportunistic = self.execution.kind == OPPORTUNISTIC && self.execution.enforced;
        refuse_if(opportunistic, "opportunistic containers", "ask for guaranteed ones")?;
        Ok(Ask {
            priority: field!(self.priority),
            request_id: self.request_id,
            location: field!(self.location),
            size: field!(self.size),
            count: field!(self.count),
            relax_locality: self.relax_locality,
            label: self.label.map(|label| label.trim().into()),
        })
    }
}
