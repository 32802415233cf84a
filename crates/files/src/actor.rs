//! On whose behalf a file system is used.

use std::io;

use creel_daemon::Account;
use creel_model::Blob;
use creel_protocol::{Credentials, hdfs};
use nix::unistd::{User, geteuid};

use crate::volume::blocking;

#[derive(Clone)]
pub struct Actor {
    /// The name that HDFS is given.
    pub user: String,
    /// For local files, S3's keys among them.
    pub account: Account,
    pub rights: Rights,
}

/// What is shown to an HDFS that uses Kerberos.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Rights {
    /// The daemon's own ticket.
    Daemon,
    /// The same, as a proxy for the user.
    Proxy,
    /// One of these delegation tokens, in Hadoop's credentials format.
    Tokens(Blob),
}

impl Actor {
    /// With the user's own account if there is one and this process may take it on.
    pub async fn named(user: &str) -> io::Result<Self> {
        let user = user.to_owned();
        blocking(|| {
            let account = if geteuid().is_root() { Account::named(&user)? } else { None };
            Ok(Self { user, account: account.unwrap_or_default(), rights: Rights::Proxy })
        })
        .await
    }

    pub async fn this_process() -> io::Result<Self> {
        let own = blocking(|| Ok(User::from_uid(geteuid())?)).await?;
        let user = own.map_or_else(|| geteuid().to_string(), |own| own.name);
        Ok(Self { user, account: Account::default(), rights: Rights::Daemon })
    }
}

/// The part of a container's credentials that is for HDFS, if it has any.
pub fn hdfs_tokens(credentials: &Blob) -> Option<Blob> {
    let (all, mut kept) = (Credentials::decode(credentials).ok()?, None::<Credentials>);
    for token in all.tokens().filter(|token| token.kind == hdfs::TOKEN_KIND) {
        kept.get_or_insert_default().add_token(&token.service, token.clone());
    }
    kept.map(|kept| kept.encode())
}
