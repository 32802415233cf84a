//! An unmanaged ApplicationMaster, which holds what it is granted and starts nothing.

use creel_model::{
    Allocate, Allocation, AppId, Ask, ContainerId, MasterRegistration, Resource, Submission, Token,
};
use creel_protocol::calls::{self, GetApplicationReport, GetNewApplication, SubmitApplication};
use creel_protocol::{Client, Identity, Method};

use super::HOME;
use crate::harness::{Federation, block_on, eventually, wait_until};

pub struct Master {
    pub app: AppId,
    pub held: Vec<ContainerId>,
    router: String,
    token: Token,
    response_id: i32,
}

#[track_caller]
fn call<M: Method>(router: &str, identity: Identity, request: M::Request) -> M::Response {
    block_on(Client::new(router, identity).call::<M>(request)).unwrap()
}

impl Master {
    /// Submits an app, and asks for `count` containers of 1 GiB.
    pub fn start(federation: &Federation, user: &str, queue: &str, count: u32) -> Self {
        let router = federation.roles.routers[0].rpc.clone();
        let user = || Identity::User(user.into());
        let app = call::<GetNewApplication>(&router, user(), ()).id;
        let tags = [format!("{}={HOME}", Submission::SUBCLUSTER_TAG)].into();
        let submission =
            Submission { queue: queue.into(), unmanaged: true, tags, ..Submission::new(app) };
        call::<SubmitApplication>(&router, user(), submission);
        let token = eventually("the master's token", || {
            call::<GetApplicationReport>(&router, user(), app).master_token
        });
        let identity = Identity::Token(token.clone());
        call::<calls::RegisterApplicationMaster>(&router, identity, MasterRegistration::default());

        let mut master = Self { app, held: Vec::new(), router, token, response_id: 0 };
        let asks = vec![Ask::anywhere(Resource::new(1024, 1), count)];
        master.allocate(Allocate { asks, ..Allocate::default() });
        master
    }

    pub fn heartbeat(&mut self) -> Allocation {
        self.allocate(Allocate::default())
    }

    #[track_caller]
    pub fn wait_to_hold(&mut self, count: usize) {
        wait_until(&format!("{} to hold {count} containers", self.app), || {
            self.heartbeat();
            self.held.len() == count
        });
    }

    pub fn release(&mut self, releases: Vec<ContainerId>) {
        self.held.retain(|id| !releases.contains(id));
        self.allocate(Allocate { releases, ..Allocate::default() });
    }

    fn allocate(&mut self, request: Allocate) -> Allocation {
        let request = Allocate { response_id: self.response_id, ..request };
        let identity = Identity::Token(self.token.clone());
        let reply = call::<calls::Allocate>(&self.router, identity, request);
        self.response_id = reply.response_id;
        self.held.extend(reply.granted.iter().map(|container| container.id));
        self.held.retain(|id| reply.completed.iter().all(|ended| ended.id != *id));
        reply
    }
}
