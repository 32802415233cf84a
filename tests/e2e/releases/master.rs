//! Users and unmanaged ApplicationMasters, which hold containers without running anything.

use std::collections::HashSet;

use creel_model::{
    Allocate, AppId, AppReport, Ask, Container, FinalStatus, MasterExit, MasterRegistration,
    Resource, Submission, YarnError,
};
use creel_protocol::calls::*;
use creel_protocol::{Client, Identity, Method, Secret};
use tokio::runtime::{Builder, Runtime};

use crate::harness::{Federation, eventually, wait_until};

/// One caller's connection.
pub struct User {
    address: String,
    client: Client,
    runtime: Runtime,
}

impl Federation {
    pub(super) fn user(&self, name: &str) -> User {
        User::at(&self.roles.routers[0].rpc, name)
    }

    /// How two apps in `queue`, the earlier first, share four containers that come free at once.
    pub(super) fn contest(&self, subcluster: &str, queue: &str) -> [usize; 2] {
        let user = self.user("ada");
        let start = || {
            let app = user.submit(|app| {
                app.queue = queue.into();
                app.tags.insert(format!("{}={subcluster}", Submission::SUBCLUSTER_TAG));
            });
            user.master_of(app.unwrap())
        };
        let mut holder = start();
        holder.want(8);
        holder.await_containers(4);
        holder.want(0);
        let mut rivals = [start(), start()];
        rivals.iter_mut().for_each(|rival| rival.want(4));
        holder.release(4);
        let shares = eventually("four containers to be shared", || {
            let shares = rivals.each_mut().map(Master::count);
            (shares.iter().sum::<usize>() >= 4).then_some(shares)
        });
        rivals.into_iter().chain([holder]).for_each(Master::finish);
        shares
    }
}

impl User {
    pub fn at(address: &str, name: &str) -> Self {
        Self::new(address, Identity::User(name.into()))
    }

    /// As a router would.
    pub fn daemon(address: &str, secret: &str) -> Self {
        Self::new(address, Identity::Token(Secret::new(secret.trim()).daemon_token()))
    }

    fn new(address: &str, identity: Identity) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        Self { address: address.into(), client: Client::new(address, identity), runtime }
    }

    pub fn call<M: Method>(&self, request: M::Request) -> Result<M::Response, YarnError> {
        self.runtime.block_on(self.client.call::<M>(request))
    }

    /// Submits an unmanaged app.
    pub fn submit(&self, edit: impl FnOnce(&mut Submission)) -> Result<AppId, YarnError> {
        let id = self.call::<GetNewApplication>(())?.id;
        let mut submission = Submission { unmanaged: true, ..Submission::new(id) };
        edit(&mut submission);
        self.call::<SubmitApplication>(submission).map(|()| id)
    }

    pub fn submit_tagged(&self, tags: &[&str]) -> Result<AppId, YarnError> {
        self.submit(|app| app.tags.extend(tags.iter().map(|tag| tag.to_string())))
    }

    #[track_caller]
    pub fn report(&self, app: AppId) -> AppReport {
        self.call::<GetApplicationReport>(app).unwrap()
    }

    #[track_caller]
    pub fn master_of(&self, app: AppId) -> Master {
        let token = eventually("a master's token", || self.report(app).master_token);
        let line = Self::new(&self.address, Identity::Token(token));
        line.call::<RegisterApplicationMaster>(MasterRegistration::default()).unwrap();
        Master { line, response_id: 0, held: Vec::new() }
    }
}

pub struct Master {
    line: User,
    response_id: i32,
    held: Vec<Container>,
}

impl Master {
    /// Containers of 1 GiB.
    pub fn want(&mut self, count: u32) {
        let asks = vec![Ask::anywhere(Resource::new(1024, 1), count)];
        self.allocate(Allocate { asks, ..Allocate::default() });
    }

    pub fn await_containers(&mut self, count: usize) {
        wait_until("containers", || self.count() >= count);
    }

    /// How many nodes its containers are on.
    pub fn nodes(&self) -> usize {
        self.held.iter().map(|container| &container.node).collect::<HashSet<_>>().len()
    }

    pub fn finish(self) {
        let (diagnostics, tracking_url) = Default::default();
        let exit = MasterExit { final_status: FinalStatus::Succeeded, diagnostics, tracking_url };
        wait_until("a master to finish", || {
            self.line.call::<FinishApplicationMaster>(exit.clone()).unwrap()
        });
    }

    fn count(&mut self) -> usize {
        self.allocate(Allocate::default());
        self.held.len()
    }

    fn release(&mut self, count: usize) {
        let releases = self.held.drain(..count).map(|container| container.id).collect();
        self.allocate(Allocate { releases, ..Allocate::default() });
    }

    fn allocate(&mut self, request: Allocate) {
        let request = Allocate { response_id: self.response_id, ..request };
        let reply = self.line.call::<creel_protocol::calls::Allocate>(request).unwrap();
        self.response_id = reply.response_id;
        self.held.extend(reply.granted);
    }
}
