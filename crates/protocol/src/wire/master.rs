//! What an ApplicationMaster and its manager say to each other.

use bytes::Bytes;
use creel_model::{
    Allocate, Allocation, ContainerId, MasterExit, MasterRegistration, MasterWelcome,
};

use super::container::{AskProto, ContainerProto, ContainerStatusProto, NodeTokenProto};
use super::ids::{ContainerIdProto, PriorityProto};
use super::launch::{AclProto, pack_acls, unpack_acls};
use super::report::NodeReportProto;
use super::resource::{ResourceProto, ResourceTypeProto, WithBuiltIn};
use super::update::{UpdateErrorProto, UpdateRequestProto, UpdatedContainerProto};
use super::{AtLeastZero, Codec, TokenProto, Wire, pack, refuse_if};
use crate::Result;

const COUNTS_MEMORY: i32 = 0;
const COUNTS_VCORES: i32 = 1;
const USE_PLAIN_REQUESTS: &str = "use resource requests, with hosts, racks or node labels";

mirror! {
    AllocationProto for Allocation {
        2 => response_id: i32,
        3 => granted: Vec<ContainerProto>,
        4 => completed: Vec<ContainerStatusProto>,
        5 => headroom: ResourceProto as AtLeastZero,
        6 => updated_nodes: Vec<NodeReportProto>,
        7 => cluster_nodes: i32,
        8 => preempting: Option<PreemptionProto>,
        9 => node_tokens: Vec<NodeTokenProto>,
        12 => master_token: Option<TokenProto>,
        13 => app_priority: PriorityProto,
        15 => update_errors: Vec<UpdateErrorProto>,
        16 => updated: Vec<UpdatedContainerProto>,
    }

    MasterExitProto for MasterExit {
        1 => diagnostics: String,
        2 => tracking_url: String,
        3 => final_status: i32,
    }
}

wrapper! {
    VictimProto(1 => ContainerIdProto) for ContainerId;
    StrictContractProto(1 => Vec<VictimProto>) for Vec<ContainerId>;
    NegotiableContractProto(2 => Vec<VictimProto>) for Vec<ContainerId>;
}

message! {
    MasterRegistrationProto {
        1 => host: String,
        2 => rpc_port: i32,
        3 => tracking_url: String,
        4 => placement_constraints: Option<Bytes>,
    }

    MasterWelcomeProto {
        1 => maximum_allocation: ResourceProto,
        2 => client_key: Option<Bytes>,
        3 => acls: Vec<AclProto>,
        4 => inherited_containers: Vec<ContainerProto>,
        5 => queue: String,
        6 => node_tokens: Vec<NodeTokenProto>,
        7 => counted: Vec<i32>,
        9 => resource_names: Vec<ResourceTypeProto>,
    }

    AllocateProto {
        1 => asks: Vec<AskProto>,
        2 => releases: Vec<ContainerIdProto>,
        3 => blacklist: BlacklistProto,
        4 => response_id: i32,
        5 => progress: f32,
        7 => updates: Vec<UpdateRequestProto>,
        10 => scheduling_requests: Option<Bytes>,
        11 => tracking_url: Option<String>,
    }

    BlacklistProto {
        1 => additions: Vec<String>,
        2 => removals: Vec<String>,
    }

    PreemptionProto {
        1 => strict: StrictContractProto,
        2 => negotiable: Option<NegotiableContractProto>,
    }
}

impl Wire<MasterRegistration> for MasterRegistrationProto {
    fn pack(MasterRegistration { host, rpc_port, tracking_url }: MasterRegistration) -> Self {
        Self { host, rpc_port, tracking_url, placement_constraints: None }
    }

    fn unpack(self) -> Result<MasterRegistration> {
        refuse_if(
            self.placement_constraints.is_some(),
            "placement constraints",
            USE_PLAIN_REQUESTS,
        )?;
        let port: Option<u16> = field!(self.rpc_port as super::Or(-1));
        let rpc_port = port.map_or(-1, i32::from);
        Ok(MasterRegistration { host: self.host, rpc_port, tracking_url: self.tracking_url })
    }
}

impl Wire<MasterWelcome> for MasterWelcomeProto {
    fn pack(welcome: MasterWelcome) -> Self {
        let vcores = welcome.counts_vcores.then_some(COUNTS_VCORES);
        Self {
            maximum_allocation: pack(welcome.maximum_allocation),
            client_key: pack(welcome.client_key),
            acls: pack_acls(welcome.view_acl, welcome.modify_acl),
            inherited_containers: pack(welcome.inherited_containers),
            queue: welcome.queue,
            node_tokens: pack(welcome.node_tokens),
            counted: [COUNTS_MEMORY].into_iter().chain(vcores).collect(),
            resource_names: WithBuiltIn.pack(welcome.resource_names),
        }
    }

    fn unpack(self) -> Result<MasterWelcome> {
        let [view_acl, modify_acl] = unpack_acls(&self.acls);
        Ok(MasterWelcome {
            maximum_allocation: field!(self.maximum_allocation),
            queue: self.queue,
            counts_vcores: self.counted.contains(&COUNTS_VCORES),
            resource_names: field!(self.resource_names as WithBuiltIn),
            view_acl,
            modify_acl,
            inherited_containers: field!(self.inherited_containers),
            node_tokens: field!(self.node_tokens),
            client_key: field!(self.client_key),
        })
    }
}

impl Wire<Allocate> for AllocateProto {
    fn pack(request: Allocate) -> Self {
        let (additions, removals) = (request.blacklist_additions, request.blacklist_removals);
        Self {
            asks: pack(request.asks),
            releases: pack(request.releases),
            blacklist: BlacklistProto { additions, removals },
            response_id: request.response_id,
            progress: request.progress,
            updates: pack(request.updates),
            scheduling_requests: None,
            tracking_url: request.tracking_url,
        }
    }

    fn unpack(self) -> Result<Allocate> {
        refuse_if(self.scheduling_requests.is_some(), "scheduling requests", USE_PLAIN_REQUESTS)?;
        Ok(Allocate {
            response_id: self.response_id,
            // Masters with no tasks yet divide zero by zero.
            progress: if self.progress.is_nan() { 0.0 } else { self.progress.clamp(0.0, 1.0) },
            asks: field!(self.asks),
            releases: field!(self.releases),
            updates: field!(self.updates),
            blacklist_additions: self.blacklist.additions,
            blacklist_removals: self.blacklist.removals,
            tracking_url: self.tracking_url,
        })
    }
}

impl Wire<Vec<ContainerId>> for Option<PreemptionProto> {
    fn pack(victims: Vec<ContainerId>) -> Self {
        (!victims.is_empty()).then(|| PreemptionProto { strict: pack(victims), negotiable: None })
    }

    fn unpack(self) -> Result<Vec<ContainerId>> {
        let PreemptionProto { strict, negotiable } = self.unwrap_or_default();
        Ok([strict.unpack()?, negotiable.unwrap_or_default().unpack()?].concat())
    }
}
