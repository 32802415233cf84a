//! Which account a user's containers run as.

use std::sync::Arc;

use anyhow::{Context, ensure};
use creel_config::{IsolationSettings, RunAs};
use creel_daemon::Account;
use nix::unistd::geteuid;
use tracing::warn;

#[derive(Clone)]
pub(crate) struct Accounts(Arc<IsolationSettings>);

impl Accounts {
    pub fn new(settings: &IsolationSettings) -> anyhow::Result<Self> {
        let mut settings = settings.clone();
        if settings.run_as != RunAs::Node && !geteuid().is_root() {
            ensure!(
                !settings.require_accounts,
                "`node.isolation.run-as` needs root; start the node as root, or set it to \"node\""
            );
            warn!("`node.isolation.run-as` needs root, so containers run as the node's own user");
            settings.run_as = RunAs::Node;
        }
        let accounts = Self(settings.into());
        if accounts.0.run_as == RunAs::SharedAccount {
            accounts.of("").context("`node.isolation.shared-account` cannot be used")?;
        }
        Ok(accounts)
    }

    /// Whether containers run as accounts other than the node's.
    pub fn are_used(&self) -> bool {
        self.0.run_as != RunAs::Node
    }

    /// It may block, since the system may ask a directory server.
    pub fn of(&self, user: &str) -> anyhow::Result<Account> {
        let settings = &self.0;
        let name = match settings.run_as {
            RunAs::Node => return Ok(Account::default()),
            RunAs::SharedAccount => &settings.shared_account,
            RunAs::Submitter => user,
        };
        let found = Account::named(name).with_context(|| format!("cannot look up {name:?}"))?;
        let account = found.with_context(|| {
            format!("the user {name:?} has no account on this node; make one on every node")
        })?;
        let is_among = |names: &[String]| names.iter().any(|listed| listed == name);
        let uid = account.uid().unwrap_or_default();
        ensure!(uid != 0, "containers may not run as root; use another account");
        ensure!(
            !is_among(&settings.banned_users),
            "the user {name:?} is in `node.isolation.banned-users`; use another account"
        );
        ensure!(
            uid >= settings.minimum_uid || is_among(&settings.allowed_system_users),
            "the user {name:?} has uid {uid}, below `node.isolation.minimum-uid` ({}); use another \
             account, or add this one to `node.isolation.allowed-system-users`",
            settings.minimum_uid
        );
        Ok(account)
    }
}
