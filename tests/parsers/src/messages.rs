//! The bodies of calls. An input's first byte picks the method.

use creel_model::{Allocate, AppId, Ask, Resource, Submission};
use creel_protocol::{Body, Method, calls};

const CHECKS: [fn(&[u8]); 16] = [
    forward::<calls::SubmitApplication>,
    forward::<calls::Allocate>,
    forward::<calls::RegisterApplicationMaster>,
    forward::<calls::GetApplications>,
    forward::<calls::GetQueueInfo>,
    forward::<calls::GetClusterNodes>,
    forward::<calls::GetContainers>,
    forward::<calls::UpdateApplicationTimeouts>,
    forward::<calls::RenewDelegationToken>,
    forward::<calls::RefreshNodes>,
    forward::<calls::UpdateNodeResource>,
    forward::<calls::ReplaceLabelsOnNodes>,
    forward::<calls::RegisterNodeManager>,
    forward::<calls::NodeHeartbeat>,
    forward::<calls::StartContainers>,
    forward::<calls::GetContainerStatuses>,
];

pub fn check(input: &[u8]) {
    if let [method, body @ ..] = input {
        CHECKS[usize::from(*method) % CHECKS.len()](body);
    }
}

/// Whatever is read can be passed on, as a router does.
fn forward<M: Method>(input: &[u8]) {
    let body = || Body(input.to_vec().into());
    if let Ok(request) = M::decode_request(body()) {
        M::encode_request(request).and_then(M::decode_request).expect("the request reads back");
    }
    if let Ok(response) = M::decode_response(body()) {
        M::encode_response(response).and_then(M::decode_response).expect("the response reads back");
    }
}

pub fn examples() -> Vec<Vec<u8>> {
    let asks = vec![Ask::anywhere(Resource::new(1024, 1).with("yarn.io/gpu", 2), 3)];
    let app = Submission::new(AppId { cluster_timestamp: 1, sequence: 2 });
    let bodies = [
        calls::SubmitApplication::encode_request(Submission { master_asks: asks.clone(), ..app }),
        calls::Allocate::encode_request(Allocate { asks, ..Allocate::default() }),
    ];
    let bodies = bodies.map(|body| body.expect("protobuf holds anything").0);
    let for_method =
        |method: usize| bodies.iter().map(move |body| [&[method as u8], &**body].concat());
    (0..CHECKS.len()).flat_map(for_method).collect()
}
