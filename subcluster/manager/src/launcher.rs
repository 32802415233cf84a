//! Starts an ApplicationMaster on its node.

use std::time::Duration;

use creel_model::{ErrorKind, YarnError};
use creel_protocol::calls::StartContainers;
use creel_protocol::{Client, Credentials, Identity};

use crate::lifecycle::Launch;
use crate::shell::Handle;

/// Enough to ride out a node daemon's restart. A repeated start takes effect once.
const PAUSES_BETWEEN_TRIES: [Duration; 4] = [
    Duration::from_millis(20),
    Duration::from_millis(100),
    Duration::from_millis(400),
    Duration::from_secs(1),
];

pub(crate) async fn launch(launch: Launch, handle: Handle) {
    let (attempt, node) = (launch.attempt, launch.node.clone());
    let outcome = start(launch).await;
    let _ =
        handle.ask(move |manager, now| manager.launch_ended(attempt, &node, outcome, now)).await;
}

async fn start(
    Launch { node, node_token, master_token, mut start, .. }: Launch,
) -> Result<(), YarnError> {
    let mut credentials = Credentials::decode(&start.launch.credentials)?;
    // Clients replace this token by its alias, which must be empty.
    credentials.add_token("", master_token);
    start.launch.credentials = credentials.encode();

    let client = Client::new(node.to_string(), Identity::Token(node_token));
    let mut pauses = PAUSES_BETWEEN_TRIES.into_iter();
    loop {
        let reply = client.call::<StartContainers>(vec![start.clone()]).await;
        let outcome = reply.and_then(|reply| {
            reply.failed.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
        });
        match (outcome, pauses.next()) {
            (Err(error), Some(pause)) if error.kind == ErrorKind::Unavailable => {
                tokio::time::sleep(pause).await
            }
            (outcome, _) => return outcome,
        }
    }
}
