use creel_model::{ContainerId, ErrorKind, LaunchContext, YarnError};

use super::{APP, Node, command};
use crate::harness::eventually;

/// Starts a container with `count` GPUs, and gives the indices that it is told of.
fn start(node: &Node, count: u64) -> Result<(ContainerId, String), YarnError> {
    let mut grant = node.grant(APP);
    grant.size = grant.size.with("yarn.io/gpu", count);
    let environment = [("CUDA_VISIBLE_DEVICES".into(), "0,1,2,3".into())].into();
    let launch =
        LaunchContext { environment, ..command("echo gpus=$CUDA_VISIBLE_DEVICES; sleep 600") };
    node.try_start(APP, node.sign(&grant), launch)?;
    let told = || Some(node.log(grant.container, "stdout").strip_prefix("gpus=")?.trim().into());
    Ok((grant.container, eventually("a container to name its GPUs", told)))
}

#[test]
fn no_two_containers_have_one_gpu_even_across_a_restart() {
    let mut node = Node::with("data", "gpus = [1, 2, 5]");
    assert_eq!(node.manager.state().registrations[0].capacity.get("yarn.io/gpu"), 3);
    let (first, indices) = start(&node, 2).unwrap();
    assert_eq!((&*indices, &*start(&node, 0).unwrap().1), ("1,2", ""));

    node.restart_daemon();
    assert_eq!(start(&node, 1).unwrap().1, "5");
    assert_eq!(start(&node, 1).unwrap_err().kind, ErrorKind::Unavailable);
    assert_eq!(start(&node, 4).unwrap_err().kind, ErrorKind::Refused);
    node.stop(first);
    node.end_of(first);
    assert_eq!(start(&node, 1).unwrap().1, "1");
}
