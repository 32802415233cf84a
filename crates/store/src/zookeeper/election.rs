//! Contenders queue as ephemeral znodes, each on a session of its own.

use std::sync::Arc;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use zookeeper_client::{Client, CreateMode, Error, SessionState};

use super::ZooKeeper;
use super::session::{Claim, Place, RETRY_PAUSE, Session};
use crate::leadership::Hold;
use crate::{Leadership, Result, StoreError};

pub(super) async fn lead(place: Place, post: String) -> Result<Leadership> {
    let mut warned = false;
    let (client, path) = loop {
        match win(&place, &post).await {
            Err(error @ StoreError::Backend(_)) => {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!(post, %error, "cannot stand for election; still trying");
                }
                sleep(RETRY_PAUSE).await;
            }
            outcome => break outcome?,
        }
    };
    let lost = CancellationToken::new();
    let claim = Claim { path: path.clone(), lost: lost.clone() };
    let session = Arc::new(Session::connected(place, client.clone(), Some(claim)));
    let store = Arc::new(ZooKeeper::on(session.clone()));
    let ended = lost.clone();
    let term = tokio::spawn(async move {
        ended
            .run_until_cancelled(async {
                tokio::select! {
                    () = out_of_touch(&client) => {}
                    () = gone(&client, &path) => {}
                }
            })
            .await;
        ended.cancel();
        session.close();
        let _ = client.delete(&path, None).await;
    });
    Ok(Leadership { store, lost, hold: Hold::Claim(term) })
}

/// A failure drops the session, and with it any znode that it made.
async fn win(place: &Place, post: &str) -> Result<(Client, String)> {
    let Place { ensemble, layout } = place;
    let explain = |error| ensemble.explain(error);
    let (client, post) = (place.clone().connect().await?, layout.post(post));
    ensemble.make_path(&client, &post).await?;
    let (prefix, options) =
        (format!("{post}/claim-"), ensemble.private(CreateMode::EphemeralSequential));
    let seat = ensemble.seat.as_deref().unwrap_or_default().as_bytes();
    let (_, sequence) = client.create(&prefix, seat, &options).await.map_err(explain)?;
    let own = format!("claim-{sequence}");
    // A daemon that was killed and started again knows that its old claim is void.
    for claim in client.list_children(&post).await.map_err(explain)? {
        let path = format!("{post}/{claim}");
        if claim < own
            && !seat.is_empty()
            && client.get_data(&path).await.is_ok_and(|(its, _)| its == seat)
        {
            let _ = client.delete(&path, None).await;
        }
    }
    loop {
        let claims = client.list_children(&post).await.map_err(explain)?;
        if !claims.contains(&own) {
            return Err(explain(Error::NoNode));
        }
        match claims.iter().filter(|claim| **claim < own).max() {
            Some(ahead) => gone(&client, &format!("{post}/{ahead}")).await,
            None => return Ok((client, format!("{post}/{own}"))),
        }
    }
}

/// Resolves when the znode is deleted or the session ends.
async fn gone(client: &Client, path: &str) {
    while !client.state().is_terminated() {
        match client.check_and_watch_stat(path).await {
            Ok((None, _)) => return,
            Ok((Some(_), watcher)) => drop(watcher.changed().await),
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}

/// Resolves by the time that the ensemble could have expired the session unheard. The client
/// takes up to two fifths of the timeout to notice silence, which leaves three.
async fn out_of_touch(client: &Client) {
    let (mut states, grace) = (client.state_watcher(), client.session_timeout() * 3 / 5);
    let mut state = states.state();
    while !state.is_terminated() {
        state = match state {
            SessionState::Disconnected => {
                timeout(grace, states.changed()).await.unwrap_or(SessionState::Expired)
            }
            _ => states.changed().await,
        };
    }
}
