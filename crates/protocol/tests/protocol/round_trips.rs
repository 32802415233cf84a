//! A router forwards by decoding and encoding again, so every value must survive the wire.

use std::fmt::Debug;

use creel_model::YarnError;
use creel_protocol::{Body, Method, calls};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::example::Example;

const SEEDS: u64 = 100;

fn check<T: Example + Clone + Debug + PartialEq>(
    encode: fn(T) -> Result<Body, YarnError>,
    decode: fn(Body) -> Result<T, YarnError>,
) {
    for seed in 0..SEEDS {
        let rng = &mut StdRng::seed_from_u64(seed);
        let value = T::example(rng);
        let Body(bytes) = encode(value.clone()).unwrap();
        assert_eq!(decode(Body(bytes.clone())), Ok(value), "seed {seed}");

        // A damaged message is refused, or else reads as something that can be forwarded.
        let mut damaged = bytes.to_vec();
        let place = rng.random_range(0..=damaged.len());
        damaged.splice(place..(place + 1).min(damaged.len()), [rng.random()]);
        if let Ok(read) = decode(Body(damaged.into())) {
            assert!(encode(read).and_then(decode).is_ok(), "seed {seed}");
        }
    }
}

macro_rules! round_trips {
    ($($test:ident: $($method:ident)+;)+) => {$(
        #[test]
        fn $test() {$(
            check(calls::$method::encode_request, calls::$method::decode_request);
            check(calls::$method::encode_response, calls::$method::decode_response);
        )+}
    )+};
}

round_trips! {
    submitting: GetNewApplication SubmitApplication;
    app_reports: GetApplicationReport GetApplications GetApplicationAttempts
        GetApplicationAttemptReport GetContainers GetContainerReport;
    cluster_reports: GetClusterNodes GetClusterMetrics GetClusterNodeLabels GetResourceTypeInfo GetQueueInfo;
    changing_apps: ForceKillApplication FailApplicationAttempt MoveApplicationAcrossQueues
        UpdateApplicationPriority UpdateApplicationTimeouts SignalToContainer;
    administration: RefreshQueues GetGroupsForUser;
    delegation: GetDelegationToken RenewDelegationToken CancelDelegationToken;
    membership: RefreshNodes CheckForDecommissioningNodes UpdateNodeResource AddToClusterNodeLabels
        RemoveFromClusterNodeLabels ReplaceLabelsOnNodes GetNodeToLabels GetLabelsToNodes;
    masters: RegisterApplicationMaster Allocate FinishApplicationMaster;
    node_tracking: RegisterNodeManager NodeHeartbeat UnRegisterNodeManager;
    containers: StartContainers StopContainers GetContainerStatuses UpdateContainer
        IncreaseContainersResource SignalOnNode;
}
