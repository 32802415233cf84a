//! Creel's client against Creel's server.

use std::time::Duration;

use creel_model::{ErrorKind, MasterKey, Time, Token};
use creel_protocol::calls::*;
use creel_protocol::{Caller, Identity, NodeTokenId, Secret};
use futures_util::future::try_join_all;

use crate::ATTEMPT;
use crate::server::{Meet, Panic, QUORUM, Server, node_key, secret};

fn node_client() -> NodeTokenId {
    NodeTokenId { attempt: ATTEMPT, node: "n1:8041".parse().unwrap(), user: "ann".into() }
}

fn every_caller() -> [(Identity, Caller); 4] {
    [
        (Identity::User("ann".into()), Caller::User("ann".into())),
        (Identity::Token(secret().master_token(ATTEMPT, Time(0))), Caller::Master(ATTEMPT)),
        (Identity::Token(node_client().sign(&node_key())), Caller::NodeClient(node_client())),
        (Identity::Token(secret().daemon_token()), Caller::Daemon),
    ]
}

#[tokio::test]
async fn each_kind_of_caller_is_known_directly_and_through_a_daemon() {
    let server = Server::start().await;
    for (identity, caller) in every_caller() {
        let direct = server.client(identity).call::<GetGroupsForUser>(String::new()).await;
        assert_eq!(direct.unwrap(), [&format!("{caller:?}"), "false"]);
        let relayed = server.daemon().relay::<GetGroupsForUser>(&caller, String::new()).await;
        assert_eq!(relayed.unwrap(), [&format!("{caller:?}"), "true"]);
    }
}

#[tokio::test]
async fn only_a_daemon_may_relay_or_make_native_calls() {
    let server = Server::start().await;
    for (identity, _) in every_caller().into_iter().filter(|(_, caller)| *caller != Caller::Daemon)
    {
        let client = server.client(identity);
        let relayed = client.relay::<GetNewApplication>(&Caller::Daemon, ()).await;
        assert_eq!(relayed.unwrap_err().kind, ErrorKind::AccessDenied);
        assert_eq!(client.call::<Meet>(0).await.unwrap_err().kind, ErrorKind::AccessDenied);
    }
}

#[tokio::test]
async fn forged_tokens_are_refused() {
    let server = Server::start().await;
    let own = secret().master_token(ATTEMPT, Time(0));
    for token in [
        Secret::new("another cluster").master_token(ATTEMPT, Time(0)),
        Secret::new("another cluster").daemon_token(),
        Token {
            identifier: secret().master_token(ATTEMPT.app.attempt(3), Time(0)).identifier,
            ..own.clone()
        },
        Token { identifier: secret().daemon_token().identifier, ..own },
        node_client().sign(&MasterKey { id: 2, ..node_key() }),
        Token::default(),
    ] {
        let error =
            server.client(Identity::Token(token)).call::<GetNewApplication>(()).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidToken, "{error}");
    }
}

#[tokio::test]
async fn a_user_needs_a_name() {
    let server = Server::start().await;
    for name in [String::new(), "a\nb".into(), "a".repeat(256)] {
        let error =
            server.client(Identity::User(name)).call::<GetNewApplication>(()).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::AccessDenied, "{error}");
    }
}

#[tokio::test]
async fn calls_on_one_connection_run_at_once_and_get_their_own_replies() {
    let client = Server::start().await.daemon();
    let replies = try_join_all((0..QUORUM).map(|number| client.call::<Meet>(number))).await;
    assert_eq!(replies.unwrap(), Vec::from_iter(0..QUORUM));
}

#[tokio::test]
async fn errors_keep_their_kind_and_leave_the_client_usable() {
    let client = Server::start().await.daemon();
    let missing = ErrorKind::AppNotFound.because("application_17_0003");
    assert_eq!(client.call::<GetApplicationReport>(ATTEMPT.app).await, Err(missing));
    assert_eq!(
        client.call::<GetClusterMetrics>(()).await.unwrap_err().kind,
        ErrorKind::Unsupported
    );
    assert_eq!(
        client.call::<StopContainers>(vec![]).await.unwrap_err().kind,
        ErrorKind::Unsupported
    );
    assert_eq!(client.call::<Panic>(()).await.unwrap_err().kind, ErrorKind::Refused);
    let hasty = client.clone().with_timeout(Duration::from_millis(10));
    assert_eq!(hasty.call::<RefreshQueues>(None).await.unwrap_err().kind, ErrorKind::Unavailable);
    client.call::<GetNewApplication>(()).await.unwrap();
}

#[tokio::test]
async fn an_oversized_request_is_refused_for_good() {
    let client = Server::start().await.user();
    let error = client.call::<GetGroupsForUser>("a".repeat(9 << 20)).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Refused);
    assert!(error.message.contains("over the limit"), "{error}");
    client.call::<GetNewApplication>(()).await.unwrap();
}

#[tokio::test]
async fn a_client_outlives_its_server() {
    let server = Server::start().await;
    let (client, address) = (server.daemon(), server.address.clone());
    let (cut_off, ()) = tokio::join!(client.call::<RefreshQueues>(None), async {
        client.call::<GetNewApplication>(()).await.unwrap();
        server.stop().await;
    });
    let while_away = client.call::<GetNewApplication>(()).await;
    for error in [cut_off.unwrap_err(), while_away.unwrap_err()] {
        assert_eq!(error.kind, ErrorKind::Unavailable);
        assert!(error.message.contains(&address), "{error}");
    }
    let _server = Server::start_at(&address).await;
    client.call::<GetNewApplication>(()).await.unwrap();
}
