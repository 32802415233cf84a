//! The manager's sockets. They stay bound for life, and each term or wait serves them in turn.

use std::future::ready;
use std::io;
use std::sync::Arc;

use anyhow::Result;
use creel_access::{Guard, Keyring, Policy, Records};
use creel_api::monitoring::{Diagnose, Diagnosis, GetWebPort};
use creel_config::Config;
use creel_daemon::{Metrics, listen, now, read_or_create_secret, recent_log};
use creel_delegation::Tokens;
use creel_protocol::{Authenticator, Dispatcher, Secret, serve};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub(crate) struct Ports {
    rpc: Vec<std::net::TcpListener>,
    tracker: std::net::TcpListener,
    web: std::net::TcpListener,
    /// What opens the port for clients, unless a term says otherwise.
    pub tokens: Arc<Tokens>,
    node_secret: Arc<Secret>,
    pub keyring: Keyring,
    pub policy: Arc<Policy>,
    /// Without secrets.
    settings: String,
}

impl Ports {
    pub async fn bind(config: &Config, secret: &Secret) -> Result<Self> {
        let (settings, keyring) = (&config.manager, Keyring::of_manager(config).await?);
        let mut rpc = vec![listen(&settings.rpc, "manager.rpc").await?.into_std()?];
        for address in &settings.extra_rpc {
            rpc.push(listen(address, "manager.extra-rpc").await?.into_std()?);
        }
        let tracker = listen(&settings.tracker, "manager.tracker").await?.into_std()?;
        let web = listen(&settings.http, "manager.http").await?.into_std()?;
        let node_secret = Arc::new(Secret::new(read_or_create_secret(&config.node_secret_file)?));
        Ok(Self {
            rpc,
            tracker,
            web,
            tokens: Tokens::of_daemons_and_masters(secret),
            node_secret,
            policy: Policy::of_manager(config, &keyring)?,
            keyring,
            settings: config.redacted.clone(),
        })
    }

    /// Dropping the result closes every connection, which sends callers to look for the leader.
    pub fn serve<S: Send + Sync + 'static>(
        &self,
        records: Arc<dyn Records>,
        public: impl Fn() -> Dispatcher<S>,
        tokens: Arc<dyn Authenticator>,
        tracker: Dispatcher<S>,
        routes: axum::Router,
        metrics: Metrics,
    ) -> io::Result<DropGuard> {
        let open = |socket: &std::net::TcpListener| TcpListener::from_std(socket.try_clone()?);
        let stop = CancellationToken::new();
        let serving = stop.clone().drop_guard();
        let guard = Guard::new(self.policy.clone(), records);
        let (web_port, observer) = (self.web.local_addr()?.port(), metrics.rpc_observer());
        let public = self
            .rpc
            .iter()
            .map(|socket| (socket, self.introduce(public(), web_port), tokens.clone()));
        for (socket, calls, tokens) in
            public.chain([(&self.tracker, tracker, self.node_secret.clone() as _)])
        {
            let calls = guard.calls(calls).observed(observer.clone());
            let door = self.keyring.door(tokens, Arc::new(guard.clone()));
            tokio::spawn(serve(open(socket)?, calls, door, stop.clone()));
        }
        guard.serve(open(&self.web)?, (routes, creel_rest::word_refusal), metrics, stop);
        Ok(serving)
    }

    /// Adds the calls about the process itself, which a standby answers too.
    fn introduce<S: Send + Sync + 'static>(
        &self,
        calls: Dispatcher<S>,
        web_port: u16,
    ) -> Dispatcher<S> {
        let settings = self.settings.clone();
        calls.on::<GetWebPort, _>(move |_, _, ()| ready(Ok(web_port))).on::<Diagnose, _>(
            move |_, _, ()| ready(Ok(Diagnosis::new(&settings, recent_log(), now()))),
        )
    }
}
