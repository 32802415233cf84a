//! A small server for the tests to call.

use std::sync::Arc;

use creel_model::{Blob, ErrorKind, MasterKey, NewApp, Resource, YarnError};
use creel_protocol::calls::{
    GetApplicationReport, GetGroupsForUser, GetNewApplication, RefreshQueues,
};
use creel_protocol::{
    Authenticator, Caller, Client, Dispatcher, Identity, NodeTokenId, Secret, native_method, serve,
};
use tokio::net::TcpListener;
use tokio::sync::Barrier;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::ATTEMPT;

/// How many [`Meet`] calls must be in flight before any is answered.
pub const QUORUM: usize = 500;

native_method!(pub Meet: usize => usize);
native_method!(pub Panic: () => ());

pub fn secret() -> Secret {
    Secret::new("the deployment's secret")
}

pub fn node_key() -> MasterKey {
    MasterKey { id: 1, bytes: "node key".into() }
}

struct EveryKind;

impl Authenticator for EveryKind {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob), YarnError> {
        secret().recognise(identifier).or_else(|_| {
            let (token, password) = NodeTokenId::recognise(identifier, &[node_key()])?;
            Ok((Caller::NodeClient(token), password))
        })
    }
}

pub struct Server {
    pub address: String,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start() -> Self {
        Self::start_at("127.0.0.1:0").await
    }

    /// `GetGroupsForUser` says who called.
    pub async fn start_at(address: &str) -> Self {
        let dispatcher = Dispatcher::new(Arc::new(Barrier::new(QUORUM)))
            .on::<GetGroupsForUser, _>(async |_, call, _| {
                Ok(vec![format!("{:?}", call.caller), call.relayed.to_string()])
            })
            .on::<GetNewApplication, _>(async |_, _, ()| {
                Ok(NewApp { id: ATTEMPT.app, maximum_allocation: Resource::new(1, 0) })
            })
            .on::<GetApplicationReport, _>(async |_, _, app| {
                Err(ErrorKind::AppNotFound.because(app.to_string()))
            })
            .on::<RefreshQueues, _>(|_, _, _| std::future::pending())
            .on::<Panic, _>(async |_, _, ()| panic!("a bug in a handler"))
            .on::<Meet, _>(async |barrier, _, number| {
                barrier.wait().await;
                Ok(number)
            });
        let listener = TcpListener::bind(address).await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let stop = CancellationToken::new();
        let task = tokio::spawn(serve(listener, dispatcher, Arc::new(EveryKind), stop.clone()));
        Self { address, stop, task }
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.task.await.unwrap();
    }

    pub fn client(&self, identity: Identity) -> Client {
        Client::new(&self.address, identity)
    }

    pub fn user(&self) -> Client {
        self.client(Identity::User("ann".into()))
    }

    pub fn daemon(&self) -> Client {
        self.client(Identity::Token(secret().daemon_token()))
    }
}
