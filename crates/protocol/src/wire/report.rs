//! Reports on apps, attempts, containers and nodes.

use std::time::SystemTime;

use creel_model::{
    AppReport, AppUsage, AttemptId, AttemptReport, ClusterMetrics, ContainerReport, MasterPlace,
    NodeReport, NodeState, Preemptions, Time,
};

use super::container::TokenProto;
use super::ids::{AppIdProto, AttemptIdProto, ContainerIdProto, NodeIdProto, PriorityProto};
use super::membership::Seconds;
use super::resource::ResourceProto;
use super::submission::LIFETIME;
use super::timestamp::since_epoch;
use super::usage::UtilisationProto;
use super::{AtLeastZero, Codec, Or, Wire, pack};
use crate::Result;

const UNKNOWN: Or<&str> = Or("N/A");
const UNLIMITED: Or<&str> = Or("UNLIMITED");
const NODE_USABLE: i32 = 0;
const NODE_UNUSABLE: i32 = 1;
const NODE_DECOMMISSIONING: i32 = 2;

mirror! {
    AppReportProto for AppReport {
        1 => id: AppIdProto,
        2 => user: String,
        3 => queue: String,
        4 => name: String,
        5 => master_host: String = "N/A" as UNKNOWN,
        6 => master_port: i32 = "-1" as Or(-1),
        7 => client_token: Option<TokenProto>,
        8 => state: i32,
        9 => tracking_link: String = "N/A" as UNKNOWN,
        10 => diagnostics: String,
        11 => submitted: i64,
        12 => finished: i64 as NotYet,
        13 => final_status: i32,
        14 => usage: AppUsageProto,
        15 => tracking_url: String = "N/A" as UNKNOWN,
        16 => attempt: Option<AttemptIdProto> as NotYet,
        17 => progress: f32,
        18 => app_type: String,
        19 => master_token: Option<TokenProto>,
        20 => tags: Vec<String>,
        22 => unmanaged: bool,
        23 => priority: PriorityProto,
        24 => label: String = "<Not set>" as Or("<Not set>"),
        25 => master_label: String = "<DEFAULT_PARTITION>" as Or("<DEFAULT_PARTITION>"),
        26 => expires: TimeoutEntryProto,
        27 => launched: i64 as NotYet,
        1010 => master_place: Option<MasterPlaceProto>,
    } + |app| {
        28 => submit_time: i64 = pack(app.submitted),
    }

    AppUsageProto for AppUsage {
        1 => containers: i32 as AtLeastZero,
        2 => reserved_containers: i32 as AtLeastZero,
        3 => used: ResourceProto as AtLeastZero,
        4 => reserved: ResourceProto as AtLeastZero,
        1010 => pending: ResourceProto,
        1011 => preemptions: PreemptionsProto,
        6 => memory_mb_seconds: i64 as AtLeastZero,
        7 => vcore_seconds: i64 as AtLeastZero,
        10 => preempted_memory_mb_seconds: i64 as AtLeastZero,
        11 => preempted_vcore_seconds: i64 as AtLeastZero,
        1000 => measured_memory_mb_seconds: i64,
        1001 => measured_cpu_millis: i64,
        1002 => peak_memory_mb: i64,
        1003 => peak_millicores: i64,
        1004 => largest_container: ResourceProto,
        1005 => granted_containers: i64,
    } + |usage| {
        5 => needed: ResourceProto = {
            let mut needed = usage.used.clone();
            needed += &usage.reserved;
            pack(needed)
        },
    }

    AttemptReportProto for AttemptReport {
        1 => id: AttemptIdProto,
        2 => master_host: String = "N/A" as UNKNOWN,
        3 => master_port: i32 = "-1" as Or(-1),
        4 => tracking_link: String = "N/A" as UNKNOWN,
        5 => diagnostics: String,
        6 => state: i32,
        7 => master_container: Option<ContainerIdProto>,
        8 => tracking_url: String = "N/A" as UNKNOWN,
        1010 => master_place: Option<MasterPlaceProto>,
        9 => started: i64,
        10 => finished: i64 as NotYet,
    }

    PreemptionsProto for Preemptions {
        1 => masters: i64,
        2 => tasks: i64,
        3 => size: ResourceProto,
    }

    MasterPlaceProto for MasterPlace {
        1 => container: ContainerIdProto,
        2 => node: NodeIdProto,
        3 => node_http: String,
        4 => size: ResourceProto,
        5 => granted: i64,
    }

    ContainerReportProto for ContainerReport {
        1 => id: ContainerIdProto,
        2 => size: ResourceProto,
        3 => node: NodeIdProto,
        4 => priority: PriorityProto,
        5 => created: i64,
        6 => finished: i64 as NotYet,
        7 => diagnostics: String,
        8 => log_url: String,
        9 => exit: i32,
        10 => state: i32,
        11 => node_http: String as AsUrl,
    }

    NodeReportProto for NodeReport {
        1 => id: NodeIdProto as AtLeastZero,
        2 => http: String,
        1010 => version: String,
        1020 => stock: bool = "true",
        3 => rack: String,
        4 => used: ResourceProto as AtLeastZero,
        5 => capacity: ResourceProto,
        6 => containers: i32,
        7 => state: i32,
        8 => health_report: String,
        9 => health_checked: i64,
        10 => label: Option<String>,
        11 => utilisation: UtilisationProto,
        12 => machine_utilisation: UtilisationProto,
        13 => decommission_timeout: Option<i32> as Seconds,
    } + |node| {
        14 => update_kind: i32 = match node.state {
            NodeState::New | NodeState::Running => NODE_USABLE,
            NodeState::Decommissioning => NODE_DECOMMISSIONING,
            _ => NODE_UNUSABLE,
        },
    }

    ClusterMetricsProto for ClusterMetrics {
        2 => decommissioned: i32,
        3 => active: i32,
        4 => lost: i32,
        5 => unhealthy: i32,
        6 => rebooted: i32,
        7 => decommissioning: i32,
        8 => shutdown: i32,
    } + |nodes| {
        1 => connected: i32 =
            pack(nodes.active.saturating_add(nodes.unhealthy).saturating_add(nodes.decommissioning)),
    }
}

message! {
    TimeoutEntryProto {
        1 => kind: i32,
        2 => timeout: AppTimeoutProto,
    }

    AppTimeoutProto {
        1 => kind: i32,
        2 => expires: String = "UNLIMITED",
        3 => seconds_left: i64,
    }
}

impl Wire<Option<Time>> for TimeoutEntryProto {
    fn pack(expires: Option<Time>) -> Self {
        let left = |time: Time| time - since_epoch(SystemTime::now()).unwrap_or_default();
        let seconds_left = Or(-1).pack(expires.map(|time| left(time).as_secs()));
        let expires = UNLIMITED.pack(expires);
        Self { kind: LIFETIME, timeout: AppTimeoutProto { kind: LIFETIME, expires, seconds_left } }
    }

    fn unpack(self) -> Result<Option<Time>> {
        UNLIMITED.unpack(self.timeout.expires)
    }
}

/// A container's report, unlike a grant, gives its node's HTTP address with a scheme.
struct AsUrl;

impl Codec<String, String> for AsUrl {
    fn pack(self, address: String) -> String {
        creel_model::web_url(address)
    }

    fn unpack(self, url: String) -> Result<String> {
        Ok(url.split_once("://").map_or(&*url, |(_, address)| address).into())
    }
}

/// Of what has not happened yet, a stock manager gives the time as 0 or -1, and the attempt as
/// number -1.
struct NotYet;

impl Codec<Option<Time>, i64> for NotYet {
    fn pack(self, time: Option<Time>) -> i64 {
        Or(0).pack(time)
    }

    fn unpack(self, millis: i64) -> Result<Option<Time>> {
        Or(0).unpack(millis.max(0))
    }
}

impl Codec<Option<AttemptId>, Option<AttemptIdProto>> for NotYet {
    fn pack(self, attempt: Option<AttemptId>) -> Option<AttemptIdProto> {
        pack(attempt)
    }

    fn unpack(self, attempt: Option<AttemptIdProto>) -> Result<Option<AttemptId>> {
        attempt.filter(|attempt| attempt.number >= 0).unpack()
    }
}
