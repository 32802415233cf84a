//! A row for each of YARN's methods. Creel's own are all expected to deny every user.

use std::fmt::Debug;

use creel_model::{
    Decommission, FinalStatus, Heartbeat, MasterExit, NodeHealth, NodeId, NodeRegistration,
    Relabelling, SignalCommand, Submission, Time, Token, YarnError,
};
use creel_protocol::calls::*;
use creel_protocol::{Client, Identity, Method};

use super::table::{ADMINISTRATOR, Expected, INSIDERS, NO_USER, Subject, USERS};
use crate::harness::block_on;

pub fn rows() -> Vec<Row> {
    vec![
        row::<GetNewApplication>(USERS, |_| ()),
        row::<SubmitApplication>(USERS, |it| Submission::new(it.app)),
        row::<GetApplicationReport>("-+***", |it| it.app),
        row::<GetApplications>("-+***", |_| Default::default()),
        row::<GetQueueInfo>(USERS, |_| QueueQuery { name: "root".into(), ..Default::default() }),
        row::<GetApplicationAttempts>("--***", |it| it.app),
        row::<GetApplicationAttemptReport>("--***", |it| it.attempt),
        row::<GetContainers>(INSIDERS, |it| it.attempt),
        row::<GetContainerReport>(INSIDERS, |it| it.container),
        row::<ForceKillApplication>(INSIDERS, |it| Kill { app: it.app, diagnostics: None }),
        row::<FailApplicationAttempt>(INSIDERS, |it| it.attempt),
        row::<MoveApplicationAcrossQueues>(INSIDERS, |it| (it.app, "default".into())),
        row::<UpdateApplicationPriority>(INSIDERS, |it| (it.app, 1)),
        row::<UpdateApplicationTimeouts>(INSIDERS, |it| (it.app, Time(1_000_000_000_000))),
        row::<SignalToContainer>(INSIDERS, |it| (it.container, SignalCommand::ThreadDump)),
        row::<GetClusterNodes>(USERS, |_| [].into()),
        row::<GetClusterMetrics>(USERS, |_| ()),
        row::<GetClusterNodeLabels>(USERS, |_| ()),
        row::<GetNodeToLabels>(USERS, |_| ()),
        row::<GetLabelsToNodes>(USERS, |_| [].into()),
        row::<GetResourceTypeInfo>(USERS, |_| ()),
        row::<GetDelegationToken>(USERS, |_| "yarn".into()),
        row::<RenewDelegationToken>(USERS, |_| no_token()),
        row::<CancelDelegationToken>(USERS, |_| no_token()),
        row::<RefreshQueues>(ADMINISTRATOR, |_| None),
        row::<RefreshNodes>(ADMINISTRATOR, |_| (Decommission::AtOnce, None)),
        row::<RefreshAdminAcls>(ADMINISTRATOR, |_| None),
        row::<RefreshUserToGroupsMappings>(ADMINISTRATOR, |_| ()),
        row::<RefreshSuperUserGroupsConfiguration>(ADMINISTRATOR, |_| None),
        row::<UpdateNodeResource>(ADMINISTRATOR, |_| Default::default()),
        row::<AddToClusterNodeLabels>(ADMINISTRATOR, |_| Default::default()),
        row::<RemoveFromClusterNodeLabels>(ADMINISTRATOR, |_| Default::default()),
        row::<ReplaceLabelsOnNodes>(ADMINISTRATOR, |_| {
            (Relabelling { labels: [].into(), known_nodes_only: true }, None)
        }),
        row::<CheckForDecommissioningNodes>(ADMINISTRATOR, |_| None),
        row::<GetGroupsForUser>(USERS, |_| "ada".into()),
        row::<GetServiceStatus>(USERS, |_| ()),
        row::<MonitorHealth>(USERS, |_| ()),
        row::<RegisterApplicationMaster>(NO_USER, |_| Default::default()),
        row::<Allocate>(NO_USER, |_| Default::default()),
        row::<FinishApplicationMaster>(NO_USER, |_| MasterExit {
            final_status: FinalStatus::Succeeded,
            diagnostics: String::new(),
            tracking_url: String::new(),
        }),
        row::<RegisterNodeManager>(NO_USER, |_| registration()),
        row::<NodeHeartbeat>(NO_USER, |_| heartbeat()),
        row::<UnRegisterNodeManager>(NO_USER, |_| stranger()),
        row::<StartContainers>(NO_USER, |_| Vec::new()),
        row::<StopContainers>(NO_USER, |it| vec![it.container]),
        row::<GetContainerStatuses>(NO_USER, |it| vec![it.container]),
        row::<UpdateContainer>(NO_USER, |_| Vec::new()),
        row::<IncreaseContainersResource>(NO_USER, |_| Vec::new()),
        row::<SignalOnNode>(NO_USER, |it| (it.container, SignalCommand::ThreadDump)),
    ]
}

/// Takes an address and a user, and gives the reply as text.
type Calling = Box<dyn Fn(&str, &str, Subject) -> Result<String, YarnError>>;

pub struct Row {
    /// Its protocol, a space and its own name.
    pub name: String,
    pub expected: Expected,
    pub call: Calling,
}

fn row<M: Method<Response: Debug>>(expected: Expected, request: fn(Subject) -> M::Request) -> Row {
    let call: Calling = Box::new(move |address, user, subject| {
        let client = Client::new(address, Identity::User(user.into()));
        block_on(client.call::<M>(request(subject))).map(|reply| format!("{reply:?}"))
    });
    Row { name: format!("{} {}", M::PROTOCOL, M::NAME), expected, call }
}

fn no_token() -> Token {
    let (identifier, password, kind, service) = Default::default();
    Token { identifier, password, kind, service }
}

fn stranger() -> NodeId {
    "127.0.0.1:1".parse().unwrap()
}

fn registration() -> NodeRegistration {
    NodeRegistration {
        node: stranger(),
        http_port: 1,
        capacity: creel_model::Resource::new(1024, 1),
        version: String::new(),
        stock: false,
        label: None,
        rack: None,
        containers: Vec::new(),
        apps: Vec::new(),
    }
}

fn heartbeat() -> Heartbeat {
    Heartbeat {
        node: stranger(),
        response_id: 0,
        containers: Vec::new(),
        health: NodeHealth { healthy: true, report: String::new(), checked: Time(0) },
        usage: Default::default(),
        container_key_id: None,
        node_key_id: None,
        keep_alive: Vec::new(),
    }
}
