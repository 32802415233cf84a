//! YARN's methods. Creel's own, in its native protocol, are all for daemons alone.

use creel_protocol::calls::*;

use super::{MethodRule, allow, change, list, modify, order, view};
use crate::decision::Who::*;

pub(super) fn all() -> Vec<MethodRule> {
    vec![
        allow::<GetNewApplication>(User),
        // The scheduler checks the queue's ACL, once its rules have chosen the queue.
        change::<SubmitApplication>(User, |app| format!("{} to {}", app.id, app.queue)),
        list::<GetApplicationReport>(|app| vec![app]),
        list::<GetApplications>(|apps| apps.iter_mut().collect()),
        list::<GetQueueInfo>(|queue| queue.iter_mut().flat_map(|it| &mut it.apps).collect()),
        view::<GetApplicationAttempts>(|app| app),
        view::<GetApplicationAttemptReport>(|attempt| attempt.app),
        view::<GetContainers>(|attempt| attempt.app),
        view::<GetContainerReport>(|container| container.app()),
        modify::<ForceKillApplication>(|kill| (kill.app, kill.app.to_string())),
        modify::<FailApplicationAttempt>(|attempt| (attempt.app, attempt.to_string())),
        modify::<MoveApplicationAcrossQueues>(|(app, to)| (app, format!("{app} to {to}"))),
        modify::<UpdateApplicationPriority>(|(app, to)| (app, format!("{app} to {to}"))),
        modify::<UpdateApplicationTimeouts>(|(app, to)| (app, format!("{app} to {}", to.0))),
        modify::<SignalToContainer>(|(id, signal)| (id.app(), format!("{id} {signal:?}"))),
        allow::<GetClusterNodes>(Reader),
        allow::<GetClusterMetrics>(Reader),
        allow::<GetClusterNodeLabels>(Reader),
        allow::<GetNodeToLabels>(Reader),
        allow::<GetLabelsToNodes>(Reader),
        allow::<GetResourceTypeInfo>(Reader),
        // A token says who may renew and cancel it.
        change::<GetDelegationToken>(User, |renewer| format!("for {renewer} to renew")),
        change::<RenewDelegationToken>(User, |_| String::new()),
        change::<CancelDelegationToken>(User, |_| String::new()),
        // yarn rmadmin
        order::<RefreshQueues>(),
        order::<RefreshNodes>(),
        order::<RefreshAdminAcls>(),
        order::<RefreshUserToGroupsMappings>(),
        order::<RefreshSuperUserGroupsConfiguration>(),
        order::<UpdateNodeResource>(),
        order::<AddToClusterNodeLabels>(),
        order::<RemoveFromClusterNodeLabels>(),
        order::<ReplaceLabelsOnNodes>(),
        allow::<CheckForDecommissioningNodes>(Administrator),
        allow::<GetGroupsForUser>(Reader),
        allow::<GetServiceStatus>(Reader),
        allow::<MonitorHealth>(Reader),
        // ApplicationMasters
        change::<RegisterApplicationMaster>(Master, |master| master.host),
        allow::<Allocate>(Master),
        change::<FinishApplicationMaster>(Master, |exit| exit.final_status.to_string()),
        // The tracker checks that the caller is the node that it names.
        change::<RegisterNodeManager>(Reader, |it| it.node.to_string()),
        allow::<NodeHeartbeat>(Reader),
        change::<UnRegisterNodeManager>(Reader, |node| node.to_string()),
        // A node checks that the containers are of the token's app.
        change::<StartContainers>(NodeClient, |all| format!("{} containers", all.len())),
        change::<StopContainers>(NodeClient, |all| format!("{} containers", all.len())),
        change::<UpdateContainer>(NodeClient, |all| format!("{} containers", all.len())),
        change::<IncreaseContainersResource>(NodeClient, |all| format!("{} containers", all.len())),
        change::<SignalOnNode>(NodeClient, |(id, signal)| format!("{id} {signal:?}")),
        allow::<GetContainerStatuses>(NodeClient),
    ]
}
