//! The ApplicationMaster: gets a container for each task, starts it there, and gives the verdict.

mod nodes;
mod tasks;

use std::time::Duration;

use anyhow::{Context, Result};
use creel_model::{Allocation, ErrorKind, MasterRegistration, Token, YarnError};
use creel_protocol::calls::{Allocate, FinishApplicationMaster, RegisterApplicationMaster};
use creel_protocol::{Client, Credentials, Identity, MASTER_TOKEN_KIND, Method};
use tokio::time::Instant;

use self::nodes::Nodes;
use self::tasks::Tasks;
use crate::pace::{pause, persist};
use crate::plan::Plan;

/// The one that the node gave this process.
pub fn master_token() -> Result<Token> {
    let path =
        std::env::var("HADOOP_TOKEN_FILE_LOCATION").context("the node gave no token file")?;
    let stored = std::fs::read(&path).with_context(|| format!("cannot read {path}"))?;
    let token = Credentials::decode(&stored)?.token_of_kind(MASTER_TOKEN_KIND).cloned();
    token.with_context(|| format!("{path} has no {MASTER_TOKEN_KIND}"))
}

/// Runs in the container that a [`Job`](crate::Job)'s submission describes.
pub async fn run_master() -> Result<()> {
    let plan = Plan::from_environment()?;
    let token = master_token()?;
    let mut master = Master {
        manager: Client::any_of(&plan.router, plan.spare_routers.clone(), Identity::Token(token)),
        tasks: Tasks::new(plan.tasks, plan.size.clone()),
        nodes: Nodes::default(),
        plan,
    };
    loop {
        match master.register_and_work().await {
            Err(error) if error.kind == ErrorKind::MasterNotRegistered => {}
            result => return Ok(result?),
        }
    }
}

struct Master {
    plan: Plan,
    manager: Client,
    tasks: Tasks,
    nodes: Nodes,
}

impl Master {
    async fn register_and_work(&mut self) -> Result<(), YarnError> {
        self.register().await?;
        let (mut response_id, mut last_news) = (0, Instant::now());
        loop {
            if let Some(verdict) = self.tasks.verdict() {
                while !self.call::<FinishApplicationMaster>(verdict.clone()).await? {
                    pause(last_news).await;
                }
                return Ok(());
            }
            let request = self.nodes.add_blacklist(self.tasks.next_request(response_id));
            match self.call::<Allocate>(request.clone()).await {
                Ok(reply) => {
                    response_id = reply.response_id;
                    self.tasks.answered(&request);
                    if reply.granted.is_empty() && reply.completed.is_empty() {
                        pause(last_news).await;
                    } else {
                        last_news = Instant::now();
                    }
                    self.take_in(reply);
                }
                Err(error) if error.kind == ErrorKind::InvalidResourceRequest => {
                    self.tasks.fail(format!("its tasks were refused: {error}"));
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn register(&mut self) -> Result<(), YarnError> {
        let host = std::env::var("NM_HOST").unwrap_or_default();
        let registration = MasterRegistration { host, rpc_port: -1, tracking_url: String::new() };
        self.call::<RegisterApplicationMaster>(registration).await?;
        self.tasks.registered();
        self.tasks.running().for_each(|(id, node)| self.nodes.watch(id, node));
        Ok(())
    }

    fn take_in(&mut self, reply: Allocation) {
        if let Some(token) = reply.master_token {
            self.manager = self.manager.with_identity(Identity::Token(token));
        }
        self.nodes.meet(reply.node_tokens);
        for container in reply.granted {
            if let Some(task) = self.tasks.granted(&container) {
                let mut launch = self.plan.launch.clone();
                launch.environment.insert("CREEL_TASK".into(), task.to_string());
                self.nodes.start(container, launch);
            }
        }
        reply.completed.into_iter().for_each(|status| self.tasks.ended(status));
        while let Some(status) = self.nodes.next_end() {
            self.tasks.abandon(status);
        }
    }

    /// Waits out any outage: the tasks run on, and the node ends this process if the app is over.
    async fn call<M: Method<Request: Clone>>(
        &self,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        persist(Duration::MAX, || self.manager.call::<M>(request.clone())).await
    }
}
