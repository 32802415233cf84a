//! The manager's sockets. They stay bound for life, and each term or wait serves them in turn.

use std::io;
use std::sync::Arc;

use anyhow::Result;
use creel_config::ManagerSettings;
use creel_daemon::{Metrics, http, listen};
use creel_protocol::{Dispatcher, Secret, serve};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub(crate) struct Ports {
    rpc: Vec<std::net::TcpListener>,
    tracker: std::net::TcpListener,
    web: std::net::TcpListener,
    secret: Arc<Secret>,
}

impl Ports {
    pub async fn bind(settings: &ManagerSettings, secret: Arc<Secret>) -> Result<Self> {
        let mut rpc = vec![listen(&settings.rpc, "manager.rpc").await?.into_std()?];
        for address in &settings.extra_rpc {
            rpc.push(listen(address, "manager.extra-rpc").await?.into_std()?);
        }
        let tracker = listen(&settings.tracker, "manager.tracker").await?.into_std()?;
        let web = listen(&settings.http, "manager.http").await?.into_std()?;
        Ok(Self { rpc, tracker, web, secret })
    }

    /// Dropping the guard closes every connection, which sends callers to look for the leader.
    pub fn serve<S: Send + Sync + 'static>(
        &self,
        public: impl Fn() -> Dispatcher<S>,
        tracker: Dispatcher<S>,
        routes: axum::Router,
        metrics: Metrics,
    ) -> io::Result<DropGuard> {
        let open = |socket: &std::net::TcpListener| TcpListener::from_std(socket.try_clone()?);
        let stop = CancellationToken::new();
        let guard = stop.clone().drop_guard();
        let public = self.rpc.iter().map(|socket| (socket, public()));
        for (socket, calls) in public.chain([(&self.tracker, tracker)]) {
            tokio::spawn(serve(open(socket)?, calls, self.secret.clone(), stop.clone()));
        }
        tokio::spawn(http::serve(open(&self.web)?, routes, metrics, stop));
        Ok(guard)
    }
}
