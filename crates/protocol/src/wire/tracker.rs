//! What a node and its manager say to each other.

use std::time::Duration;

use bytes::Bytes;
use creel_model::{
    ContainerId, ContainerStatus, ErrorKind, Heartbeat, HeartbeatReply, MasterKey, NodeHealth,
    NodeRegistration, NodeUsage, NodeWelcome, RecoveredContainer,
};

use super::client::LabelProto;
use super::container::{ContainerProto, ContainerStatusProto};
use super::ids::{AppIdProto, AttemptIdProto, ContainerIdProto, NodeIdProto, PriorityProto};
use super::resource::ResourceProto;
use super::update::SignalProto;
use super::usage::{ConsumedProto, UtilisationProto};
use super::{Wire, pack};
use crate::Result;

mirror! {
    MasterKeyProto for MasterKey {
        1 => id: i32,
        2 => bytes: Bytes,
    }

    NodeRegistrationProto for NodeRegistration {
        1 => node: NodeIdProto,
        3 => http_port: i32,
        4 => capacity: ResourceProto,
        5 => version: String,
        6 => containers: Vec<RecoveredProto>,
        7 => apps: Vec<AppIdProto>,
        8 => label: NodeLabelsProto,
        1000 => rack: Option<String>,
        1020 => stock: bool = "true",
    }

    NodeWelcomeProto for NodeWelcome {
        1 => container_key: Option<MasterKeyProto>,
        2 => node_key: Option<MasterKeyProto>,
        3 => action: i32,
        4 => manager_identifier: i64,
        5 => diagnostics: String,
        6 => version: String,
        1000 => previous_container_key: Option<MasterKeyProto>,
        1001 => previous_node_key: Option<MasterKeyProto>,
    }

    NodeHealthProto for NodeHealth {
        1 => healthy: bool,
        2 => report: String,
        3 => checked: i64,
    }

    HeartbeatReplyProto for HeartbeatReply {
        1 => response_id: i32,
        2 => container_key: Option<MasterKeyProto>,
        3 => node_key: Option<MasterKeyProto>,
        4 => action: i32,
        5 => containers_to_stop: Vec<ContainerIdProto>,
        6 => ended_apps: Vec<AppIdProto>,
        7 => next_heartbeat: i64,
        8 => diagnostics: String,
        9 => containers_to_forget: Vec<ContainerIdProto>,
        13 => containers_to_signal: Vec<SignalProto>,
        17 => containers_to_update: Vec<ContainerProto>,
        1000 => moved: Vec<AttemptIdProto>,
        1001 => lease: Option<i64>,
        1002 => loans: Vec<LoanProto>,
    }
}

wrapper!(KeyIdProto(1 => i32) for i32;);
pair!(LoanProto(ContainerIdProto, i64) for (ContainerId, Duration););

message! {
    NodeLabelsProto {
        1 => labels: Vec<LabelProto>,
    }

    RecoveredProto {
        1 => id: ContainerIdProto,
        2 => state: i32,
        3 => size: ResourceProto,
        4 => priority: PriorityProto,
        5 => diagnostics: String,
        6 => exit: i32,
        7 => created: i64,
        9 => version: i32,
        11 => request_id: i64 = "-1",
    }

    HeartbeatProto {
        1 => status: NodeStatusProto,
        2 => container_key_id: Option<KeyIdProto>,
        3 => node_key_id: Option<KeyIdProto>,
    }

    NodeStatusProto {
        1 => node: NodeIdProto,
        2 => response_id: i32,
        3 => containers: Vec<ContainerStatusProto>,
        4 => health: NodeHealthProto,
        5 => keep_alive: Vec<AppIdProto>,
        6 => utilisation: UtilisationProto,
        7 => machine_utilisation: UtilisationProto,
        1000 => consumed: Vec<ConsumedProto>,
    }
}

impl Wire<Option<String>> for NodeLabelsProto {
    fn pack(label: Option<String>) -> Self {
        Self { labels: label.into_iter().map(|name| pack((name, true))).collect() }
    }

    fn unpack(mut self) -> Result<Option<String>> {
        if self.labels.len() > 1 {
            return Err(ErrorKind::Refused.because("a node can have one label at most"));
        }
        Ok(self.labels.pop().map(|label| label.name))
    }
}

impl Wire<RecoveredContainer> for RecoveredProto {
    fn pack(container: RecoveredContainer) -> Self {
        Self {
            id: pack(container.status.id),
            state: pack(container.status.state),
            size: pack(container.size),
            priority: pack(container.priority),
            diagnostics: container.status.diagnostics,
            exit: pack(container.status.exit),
            created: pack(container.created),
            version: pack(container.version),
            request_id: container.request_id,
        }
    }

    fn unpack(self) -> Result<RecoveredContainer> {
        Ok(RecoveredContainer {
            status: ContainerStatus {
                id: field!(self.id),
                state: field!(self.state),
                exit: field!(self.exit),
                diagnostics: self.diagnostics,
            },
            size: field!(self.size),
            priority: field!(self.priority),
            request_id: self.request_id,
            created: field!(self.created),
            version: field!(self.version),
        })
    }
}

impl Wire<Heartbeat> for HeartbeatProto {
    fn pack(beat: Heartbeat) -> Self {
        Self {
            status: NodeStatusProto {
                node: pack(beat.node),
                response_id: beat.response_id,
                containers: pack(beat.containers),
                health: pack(beat.health),
                keep_alive: pack(beat.keep_alive),
                utilisation: pack(beat.usage.containers),
                machine_utilisation: pack(beat.usage.machine),
                consumed: pack(beat.usage.consumed),
            },
            container_key_id: pack(beat.container_key_id),
            node_key_id: pack(beat.node_key_id),
        }
    }

    fn unpack(self) -> Result<Heartbeat> {
        let status = self.status;
        Ok(Heartbeat {
            node: field!(status.node),
            response_id: status.response_id,
            containers: field!(status.containers),
            health: field!(status.health),
            usage: NodeUsage {
                containers: field!(status.utilisation),
                machine: field!(status.machine_utilisation),
                consumed: field!(status.consumed),
            },
            container_key_id: field!(self.container_key_id),
            node_key_id: field!(self.node_key_id),
            keep_alive: field!(status.keep_alive),
        })
    }
}
