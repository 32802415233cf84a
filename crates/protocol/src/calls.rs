//! YARN's methods, each with the domain types that it takes and gives.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{
    Allocation, AppFilter, AppId, AppReport, AttemptId, AttemptReport, Blob, ClusterMetrics,
    ContainerId, ContainerReport, ContainerStatus, Decommission, Heartbeat, HeartbeatReply,
    LaunchContext, MasterExit, MasterRegistration, MasterWelcome, NewApp, NewSize, NodeId,
    NodeRegistration, NodeReport, NodeState, NodeWelcome, QueueReport, QueueTotals, Relabelling,
    Resource, SignalCommand, Submission, Time, Token, YarnError,
};

use crate::Body;
use crate::wire::{
    Flag, Instant, Many, MaybeOne, One, ServiceStatusProto, Text, TextSet, Texts, TokenProto,
};
use crate::wire::{
    client::*, ids::*, launch::*, master::*, membership::*, queue::*, report::*, submission::*,
    tracker::*, update::*,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Kill {
    pub app: AppId,
    pub diagnostics: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueQuery {
    pub name: String,
    pub apps: bool,
    pub children: bool,
    /// With `children`, asks for all descendants.
    pub recursive: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueInfo {
    pub report: QueueReport,
    pub totals: QueueTotals,
    pub children: Vec<QueueInfo>,
    pub apps: Vec<AppReport>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StartContainer {
    pub token: Token,
    pub launch: LaunchContext,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Started {
    /// What each of the node's auxiliary services tells masters, such as its port.
    pub services: BTreeMap<String, Blob>,
    pub succeeded: Vec<ContainerId>,
    pub failed: Vec<(ContainerId, YarnError)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcomes {
    pub succeeded: Vec<ContainerId>,
    pub failed: Vec<(ContainerId, YarnError)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statuses {
    /// Each with its size.
    pub found: Vec<(ContainerStatus, Resource)>,
    pub failed: Vec<(ContainerId, YarnError)>,
}

/// An operator's order, and the one subcluster that it is for, if not for all.
pub type Addressed<Order> = (Order, Option<String>);

/// Whether a server answers clients, or waits to take over from one that does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceState {
    Active,
    Standby,
}

/// Declares a protocol's methods: `Marker "name": Request as Message => Response as Message;`
macro_rules! protocol {
    ($protocol:literal $(
        $(#[$doc:meta])* $name:ident $text:literal:
        $request:ty as $request_proto:ty => $response:ty as $response_proto:ty;
    )+) => {$(
        crate::declare_method!(
            $(#[$doc])* pub $name($protocol, $text):
            $request [Body::from_proto::<$request_proto, _>, Body::into_proto::<$request_proto, _>] =>
            $response [Body::from_proto::<$response_proto, _>, Body::into_proto::<$response_proto, _>]
        );
    )+};
}

protocol! {
    "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"

    GetNewApplication "getNewApplication":
        () as () => NewApp as NewAppProto;
    SubmitApplication "submitApplication":
        Submission as One<SubmissionProto> => () as ();
    GetApplicationReport "getApplicationReport":
        AppId as One<AppIdProto> => AppReport as One<AppReportProto>;
    GetApplications "getApplications":
        AppFilter as AppFilterProto => Vec<AppReport> as Many<AppReportProto>;
    /// Clients repeat it until the answer is true.
    ForceKillApplication "forceKillApplication":
        Kill as KillProto => bool as Flag;
    GetApplicationAttempts "getApplicationAttempts":
        AppId as One<AppIdProto> => Vec<AttemptReport> as Many<AttemptReportProto>;
    GetApplicationAttemptReport "getApplicationAttemptReport":
        AttemptId as One<AttemptIdProto> => AttemptReport as One<AttemptReportProto>;
    FailApplicationAttempt "failApplicationAttempt":
        AttemptId as One<AttemptIdProto> => () as ();
    GetContainers "getContainers":
        AttemptId as One<AttemptIdProto> => Vec<ContainerReport> as Many<ContainerReportProto>;
    GetContainerReport "getContainerReport":
        ContainerId as One<ContainerIdProto> => ContainerReport as One<ContainerReportProto>;
    /// An empty set asks for nodes in every state.
    GetClusterNodes "getClusterNodes":
        BTreeSet<NodeState> as NodeStatesProto => Vec<NodeReport> as Many<NodeReportProto>;
    GetClusterMetrics "getClusterMetrics":
        () as () => ClusterMetrics as One<ClusterMetricsProto>;
    /// Each label, and whether it is exclusive.
    GetClusterNodeLabels "getClusterNodeLabels":
        () as () => BTreeMap<String, bool> as ClusterLabelsProto;
    /// Only nodes that carry a label.
    GetNodeToLabels "getNodeToLabels":
        () as () => BTreeMap<NodeId, Option<String>> as Many<LabelledNodeProto>;
    /// An empty set asks for every label.
    GetLabelsToNodes "getLabelsToNodes":
        BTreeSet<String> as TextSet => BTreeMap<String, BTreeSet<NodeId>> as Many<LabelNodesProto>;
    /// The named resources. Memory and vcores are implied.
    GetResourceTypeInfo "getResourceTypeInfo":
        () as () => Vec<String> as ResourceTypesProto;
    GetQueueInfo "getQueueInfo":
        QueueQuery as QueueQueryProto => Option<QueueInfo> as MaybeOne<QueueInfoProto>;
    MoveApplicationAcrossQueues "moveApplicationAcrossQueues":
        (AppId, String) as MoveProto => () as ();
    UpdateApplicationPriority "updateApplicationPriority":
        (AppId, i32) as NewPriorityProto => i32 as One<PriorityProto>;
    /// Sets when the app's lifetime runs out.
    UpdateApplicationTimeouts "updateApplicationTimeouts":
        (AppId, Time) as NewExpiryProto => Time as One<ExpiryProto>;
    SignalToContainer "signalToContainer":
        (ContainerId, SignalCommand) as SignalProto => () as ();
    /// Takes the name of who may renew it.
    GetDelegationToken "getDelegationToken":
        String as Text => Token as One<TokenProto>;
    /// Gives the new expiry.
    RenewDelegationToken "renewDelegationToken":
        Token as One<TokenProto> => Time as Instant;
    CancelDelegationToken "cancelDelegationToken":
        Token as One<TokenProto> => () as ();
}

protocol! {
    "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"

    /// For one subcluster, or for all.
    RefreshQueues "refreshQueues":
        Option<String> as SubclusterProto => () as ();
    RefreshNodes "refreshNodes":
        Addressed<Decommission> as RefreshNodesProto => () as ();
    CheckForDecommissioningNodes "checkForDecommissioningNodes":
        Option<String> as SubclusterProto => BTreeSet<NodeId> as Many<NodeIdProto>;
    UpdateNodeResource "updateNodeResource":
        Addressed<BTreeMap<NodeId, NewSize>> as NodeSizesProto => () as ();
    /// Each with whether it is exclusive.
    AddToClusterNodeLabels "addToClusterNodeLabels":
        Addressed<BTreeMap<String, bool>> as NewLabelsProto => () as ();
    RemoveFromClusterNodeLabels "removeFromClusterNodeLabels":
        Addressed<BTreeSet<String>> as OldLabelsProto => () as ();
    ReplaceLabelsOnNodes "replaceLabelsOnNodes":
        Addressed<Relabelling> as RelabellingProto => () as ();
    RefreshUserToGroupsMappings "refreshUserToGroupsMappings":
        () as () => () as ();
    RefreshAdminAcls "refreshAdminAcls":
        Option<String> as SubclusterProto => () as ();
    RefreshSuperUserGroupsConfiguration "refreshSuperUserGroupsConfiguration":
        Option<String> as SubclusterProto => () as ();
    GetGroupsForUser "getGroupsForUser":
        String as UserProto => Vec<String> as Texts;
}

protocol! {
    "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"

    RegisterApplicationMaster "registerApplicationMaster":
        MasterRegistration as MasterRegistrationProto => MasterWelcome as MasterWelcomeProto;
    Allocate "allocate":
        creel_model::Allocate as AllocateProto => Allocation as AllocationProto;
    /// Masters repeat it until the answer is true.
    FinishApplicationMaster "finishApplicationMaster":
        MasterExit as MasterExitProto => bool as Flag;
}

protocol! {
    "org.apache.hadoop.yarn.server.api.ResourceTrackerPB"

    RegisterNodeManager "registerNodeManager":
        NodeRegistration as NodeRegistrationProto => NodeWelcome as NodeWelcomeProto;
    NodeHeartbeat "nodeHeartbeat":
        Heartbeat as HeartbeatProto => HeartbeatReply as HeartbeatReplyProto;
    UnRegisterNodeManager "unRegisterNodeManager":
        NodeId as One<NodeIdProto> => () as ();
}

protocol! {
    "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"

    StartContainers "startContainers":
        Vec<StartContainer> as Many<StartContainerProto> => Started as StartedProto;
    StopContainers "stopContainers":
        Vec<ContainerId> as Many<ContainerIdProto> => Outcomes as OutcomesProto;
    GetContainerStatuses "getContainerStatuses":
        Vec<ContainerId> as Many<ContainerIdProto> => Statuses as StatusesProto;
    UpdateContainer "updateContainer":
        Vec<Token> as Many<TokenProto> => Outcomes as OutcomesProto;
    /// What clients before Hadoop 2.9 call in place of `updateContainer`.
    IncreaseContainersResource "increaseContainersResource":
        Vec<Token> as Many<TokenProto> => Outcomes as OutcomesProto;
    SignalOnNode "signalToContainer":
        (ContainerId, SignalCommand) as SignalProto => () as ();
}

protocol! {
    "org.apache.hadoop.ha.HAServiceProtocol"

    GetServiceStatus "getServiceStatus":
        () as () => ServiceState as ServiceStatusProto;
    MonitorHealth "monitorHealth":
        () as () => () as ();
}
