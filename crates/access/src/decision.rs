//! Whether a party meets a rule.

use creel_model::{AppId, ErrorKind, YarnError};
use creel_queues::Acl;
use tokio::sync::OnceCell;

use crate::party::Party;
use crate::{Guard, Ownership};

/// Who may make a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Who {
    /// With no identity, and with no TLS.
    Anyone,
    /// Whoever has been identified and, without Kerberos, anyone.
    Reader,
    /// Whoever has a name or the admin token.
    User,
    /// Those who may view the app. While apps are not private, any reader.
    Viewer,
    /// The same, and any reader if the app has been forgotten: then only their own uploads are read.
    LogViewer,
    /// Those who may view every app.
    Overseer,
    /// Those who may change the app.
    Modifier,
    Administrator,
    /// The holder of an ApplicationMaster's token.
    Master,
    /// The holder of an NM token.
    NodeClient,
    Daemon,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Right {
    View,
    Modify,
}

/// One party's case. Its groups are looked up once at most, and only if an ACL names a group.
pub(crate) struct Hearing<'a> {
    guard: &'a Guard,
    party: &'a Party,
    groups: OnceCell<Vec<String>>,
}

impl Guard {
    pub(crate) fn hear<'a>(&'a self, party: &'a Party) -> Hearing<'a> {
        Hearing { guard: self, party, groups: OnceCell::new() }
    }
}

impl Hearing<'_> {
    /// `app` is the one that the request names.
    pub async fn decide(&self, who: Who, app: Option<AppId>) -> Result<(), YarnError> {
        let (party, rules) = (self.party, self.guard.policy.rules());
        let is_reader = match party {
            Party::Anonymous => !rules.is_secure,
            // Its token outlives its attempt.
            Party::Master(_) => false,
            _ => true,
        };
        let (is_met, needed) = match (who, app) {
            (Who::Anyone, _) => return Ok(()),
            (Who::Master, _) => (matches!(party, Party::Master(_)), "an ApplicationMaster's token"),
            (Who::NodeClient, _) => (
                matches!(party, Party::NodeClient(_)),
                "an NM token; use the one that came with the container",
            ),
            (Who::Daemon, _) => (*party == Party::Daemon, "one of this cluster's own daemons"),
            (Who::Reader, _) => (is_reader, "a user"),
            (Who::Viewer | Who::LogViewer | Who::Overseer, _) if !rules.private_apps => {
                (is_reader, "a user")
            }
            (Who::User, _) => {
                let is_trusted = matches!(party, Party::TokenHolder(_) | Party::Daemon);
                (is_trusted || party.user().is_some(), "a user's name")
            }
            (Who::Viewer, Some(app)) => return self.check(Right::View, app).await,
            (Who::Modifier, Some(app)) => return self.check(Right::Modify, app).await,
            (Who::LogViewer, Some(app)) => match self.check(Right::View, app).await {
                Err(error) if error.kind == ErrorKind::AppNotFound => return Ok(()),
                verdict => return verdict,
            },
            _ => (self.is_administrator().await, self.what_makes_an_administrator()),
        };
        match is_met {
            true => Ok(()),
            false => Err(ErrorKind::AccessDenied.because(format!("this needs {needed}"))),
        }
    }

    /// Whether the party may view every app, so that none need be looked up.
    pub async fn oversees(&self) -> bool {
        !self.guard.policy.rules().private_apps || self.is_administrator().await
    }

    async fn is_administrator(&self) -> bool {
        match self.party {
            Party::TokenHolder(_) | Party::Daemon => true,
            // Without Kerberos, a stated name is enough to get a token.
            Party::Delegated(_) if !self.guard.policy.rules().is_secure => false,
            Party::User(_) | Party::Delegated(_) => {
                self.is_in(&self.guard.policy.rules().administrators).await
            }
            _ => false,
        }
    }

    fn what_makes_an_administrator(&self) -> &'static str {
        match self.party {
            Party::User(_) | Party::Delegated(_) => {
                "an administrator; see `access.administrators` (yarn.admin.acl)"
            }
            _ => "the admin token; give its file with --token-file",
        }
    }

    async fn check(&self, right: Right, app: AppId) -> Result<(), YarnError> {
        let records = &self.guard.records;
        if right == Right::View && self.acts_for(app) {
            return Ok(());
        }
        if let Some(known) = records.remembered(app)
            && self.has(right, &known).await
        {
            return Ok(());
        }
        if self.is_administrator().await {
            return Ok(());
        }
        let (verb, acl) =
            if right == Right::View { ("view", "view") } else { ("change", "modify") };
        let Some(user) = self.party.user() else {
            return Err(ErrorKind::AccessDenied.because(format!("to {verb} {app} needs a user")));
        };
        let ownership = records.look_up(app).await?;
        if self.has(right, &ownership).await {
            return Ok(());
        }
        if let Some(doubt) = ownership.doubt {
            return Err(doubt);
        }
        Err(ErrorKind::AccessDenied.because(format!(
            "{user} may not {verb} {app}: only its owner, those in its {acl} ACL, and the \
             administrators of its queue or of the cluster may"
        )))
    }

    pub fn acts_for(&self, app: AppId) -> bool {
        match self.party {
            Party::Master(attempt) => attempt.app == app,
            Party::LogFetcher(fetched) => *fetched == app,
            _ => false,
        }
    }

    /// As in YARN, the modify ACL does not grant a view.
    pub async fn has(&self, right: Right, app: &Ownership) -> bool {
        let written = if right == Right::View { &app.view_acl } else { &app.modify_acl };
        let own_acl = || written.as_deref().map_or(Acl::NOBODY, Acl::from_hadoop);
        self.party.user() == Some(app.user.as_str())
            || self.is_in(&own_acl()).await
            || self.is_in(&app.queue_administrators).await
    }

    /// ACLs only ever grant, so a user whose groups cannot be found keeps the rights of their name.
    async fn is_in(&self, acl: &Acl) -> bool {
        let Some(user) = self.party.user() else { return false };
        match acl {
            Acl::Only { users, groups } if !groups.is_empty() && !users.contains(user) => {
                let find = async || self.guard.records.groups(user).await.unwrap_or_default();
                acl.allows(user, self.groups.get_or_init(find).await)
            }
            _ => acl.allows(user, &[]),
        }
    }
}
