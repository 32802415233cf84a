//! Who may start, stop and look at a container.

use std::sync::{Mutex, MutexGuard};

use creel_daemon::lock;
use creel_model::{Blob, ContainerId, ErrorKind, MasterKey, NodeId, Time, Token, YarnError};
use creel_protocol::{Authenticator, Caller, ContainerTokenId, NodeTokenId};

/// The key in use, the one before it, and the one that its manager is about to use.
const KEYS_KEPT: usize = 3;

pub(crate) struct Access {
    node: NodeId,
    keys: Mutex<Keys>,
}

/// The newest key of each kind comes last.
#[derive(Default)]
struct Keys {
    container: Vec<MasterKey>,
    node: Vec<MasterKey>,
    manager_identifier: Option<u64>,
}

impl Access {
    pub fn new(node: NodeId) -> Self {
        Self { node, keys: Mutex::default() }
    }

    fn keys(&self) -> MutexGuard<'_, Keys> {
        lock(&self.keys)
    }

    pub fn learn_keys(&self, container: Option<MasterKey>, node: Option<MasterKey>) {
        let keys = &mut *self.keys();
        for (ring, key) in [(&mut keys.container, container), (&mut keys.node, node)] {
            let Some(key) = key else { continue };
            ring.retain(|known| known.id != key.id);
            ring.push(key);
            ring.drain(..ring.len().saturating_sub(KEYS_KEPT));
        }
    }

    pub fn follow_manager(&self, identifier: u64) {
        self.keys().manager_identifier = Some(identifier);
    }

    /// The ids of the newest container key and node key.
    pub fn key_ids(&self) -> (Option<i32>, Option<i32>) {
        let keys = self.keys();
        (keys.container.last().map(|key| key.id), keys.node.last().map(|key| key.id))
    }

    pub fn verify(&self, token: &Token) -> Result<ContainerTokenId, YarnError> {
        ContainerTokenId::verify(token, &self.keys().container)
    }

    /// Whether a grant is for this node, and the caller's own.
    pub fn check_holder(
        &self,
        caller: &NodeTokenId,
        grant: &ContainerTokenId,
    ) -> Result<(), YarnError> {
        self.check_node("container token", &grant.node)?;
        check_app(caller, grant.container)?;
        if caller.user != grant.user {
            return Err(ErrorKind::AccessDenied.because(format!(
                "{} was granted to {:?}, but the NM token is for {:?}",
                grant.container, grant.user, caller.user
            )));
        }
        Ok(())
    }

    /// Whether a grant can still start a container.
    pub fn check_fresh(&self, grant: &ContainerTokenId, now: Time) -> Result<(), YarnError> {
        let fault = if grant.expires < now {
            "has expired; ask for another container, and check that the clocks agree"
        } else if self.keys().manager_identifier != Some(grant.manager_identifier) {
            "comes from another run of the ResourceManager; ask for another container"
        } else {
            return Ok(());
        };
        Err(ErrorKind::InvalidToken.because(format!("the token for {} {fault}", grant.container)))
    }

    fn check_node(&self, kind: &str, node: &NodeId) -> Result<(), YarnError> {
        if *node == self.node {
            return Ok(());
        }
        let why = format!("the {kind} is for the node {node}, and this is {}", self.node);
        Err(ErrorKind::InvalidToken.because(why))
    }
}

impl Authenticator for Access {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob), YarnError> {
        let keys = self.keys();
        if keys.manager_identifier.is_none() {
            let why = "this node has yet to register with its ResourceManager";
            return Err(ErrorKind::Unavailable.because(why));
        }
        let (token, password) = NodeTokenId::recognise(identifier, &keys.node)?;
        self.check_node("NM token", &token.node)?;
        Ok((Caller::NodeClient(token), password))
    }
}

pub(crate) fn node_client(caller: Caller) -> Result<NodeTokenId, YarnError> {
    match caller {
        Caller::NodeClient(token) => Ok(token),
        _ => Err(ErrorKind::AccessDenied.because(
            "a node serves only callers with an NM token; use the one that came with the container",
        )),
    }
}

pub(crate) fn check_app(caller: &NodeTokenId, id: ContainerId) -> Result<(), YarnError> {
    if caller.attempt.app == id.app() {
        return Ok(());
    }
    let why = format!("{id} does not belong to {}, whose NM token was used", caller.attempt.app);
    Err(ErrorKind::AccessDenied.because(why))
}
