//! Opening sessions: TLS, the password, and the check of the layout's version.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use creel_config::StoreSettings;
use sha1::{Digest, Sha1};
use zookeeper_client::{
    Acl, Acls, AuthId, Client, CreateMode, CreateOptions, Error, Permission, TlsOptions,
};

use super::layout;
use crate::{Result, StoreError};

const USER: &str = "creel";

pub(crate) struct Ensemble {
    pub(super) settings: StoreSettings,
    /// Marks this process's claims, so that its successor in the same folder need not wait for them.
    pub(crate) seat: Option<String>,
    hosts: String,
    credentials: String,
    acl: [Acl; 1],
    tls: Option<TlsOptions>,
}

impl Ensemble {
    pub fn new(settings: &StoreSettings) -> Result<Self> {
        let password = creel_daemon::read_or_create_secret(&settings.password_file)
            .map_err(|error| StoreError::Unusable(format!("{error:#}")))?;
        let credentials = format!("{USER}:{password}");
        let digest = format!("{USER}:{}", BASE64_STANDARD.encode(Sha1::digest(&credentials)));
        Ok(Self {
            hosts: settings.zookeeper.iter().map(|host| &**host).collect::<Vec<_>>().join(","),
            acl: [Acl::new(Permission::ALL, AuthId::new("digest", &digest))],
            tls: settings.tls_ca_file.as_deref().map(|ca| tls(ca, settings)).transpose()?,
            settings: settings.clone(),
            seat: None,
            credentials,
        })
    }

    /// For a znode that only holders of the password may read or change.
    pub(super) fn private(&self, mode: CreateMode) -> CreateOptions<'_> {
        mode.with_acls(Acls::new(&self.acl))
    }

    pub(super) async fn make_path(&self, client: &Client, path: &str) -> Result<()> {
        // Asking first spares the need for a right to create in the parent.
        if client.check_stat(path).await.map_err(|error| self.explain(error))?.is_some() {
            return Ok(());
        }
        let options = self.private(CreateMode::Persistent);
        client.mkdir(path, &options).await.map_err(|error| self.explain(error))
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        let client = self.open_session().await?;
        self.check_layout(&client).await?;
        Ok(client)
    }

    pub async fn probe(&self) -> Result<()> {
        match self.open_session().await?.get_data(&self.settings.root).await {
            Ok(_) | Err(Error::NoNode) => Ok(()),
            Err(error) => Err(self.explain(error)),
        }
    }

    async fn open_session(&self) -> Result<Client> {
        let connector = Client::connector()
            .with_session_timeout(self.settings.session_timeout)
            .with_auth("digest", self.credentials.as_bytes());
        let client = match &self.tls {
            Some(tls) => connector.with_tls(tls.clone()).secure_connect(&self.hosts).await,
            None => connector.connect(&self.hosts).await,
        };
        client.map_err(|error| self.explain(error))
    }

    async fn check_layout(&self, client: &Client) -> Result<()> {
        let (root, known) = (&self.settings.root, layout::VERSION);
        let path = format!("{root}/layout");
        loop {
            match client.get_data(&path).await {
                Ok((found, _)) if found == known.as_bytes() => return Ok(()),
                Ok((found, _)) => {
                    let found = String::from_utf8_lossy(&found);
                    return Err(StoreError::Unusable(format!(
                        "{root} on ZooKeeper has layout {found:?}, and this Creel reads layout \
                         {known}; run a newer Creel"
                    )));
                }
                Err(Error::NoNode) => self.make_path(client, root).await?,
                Err(error) => return Err(self.explain(error)),
            }
            let options = self.private(CreateMode::Persistent);
            match client.create(&path, known.as_bytes(), &options).await {
                Ok(_) | Err(Error::NodeExists) => {}
                Err(error) => return Err(self.explain(error)),
            }
        }
    }

    pub(super) fn explain(&self, error: Error) -> StoreError {
        let Self { hosts, settings, .. } = self;
        match error {
            Error::NoAuth | Error::AuthFailed => StoreError::Unusable(format!(
                "ZooKeeper refuses this process access to {}; every router and manager needs the \
                 same text in `store.password-file` (here {}), or choose another `store.root`",
                settings.root,
                settings.password_file.display()
            )),
            Error::QuotaExceeded => StoreError::Backend(format!(
                "{} on ZooKeeper has used up its quota; raise that, or lower `limits.ended-apps`",
                settings.root
            )),
            Error::Timeout | Error::NoHosts => StoreError::Backend(format!(
                "no ZooKeeper server at {hosts} gave a session in {:?}; check that most of them \
                 run, and that they and `[store]` agree about TLS",
                settings.session_timeout
            )),
            error => StoreError::Backend(format!("ZooKeeper at {hosts}: {error}")),
        }
    }
}

fn tls(ca: &Path, settings: &StoreSettings) -> Result<TlsOptions> {
    let unusable = |path: &Path, cause: &dyn std::fmt::Display| {
        StoreError::Unusable(format!("cannot use the PEM file {}: {cause}", path.display()))
    };
    let read = |path| fs::read_to_string(path).map_err(|cause| unusable(path, &cause));
    #[expect(deprecated, reason = "every role uses this one provider")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    let options =
        TlsOptions::new().with_pem_ca(&read(ca)?).map_err(|cause| unusable(ca, &cause))?;
    let (Some(certificate), Some(key)) = (&settings.tls_certificate_file, &settings.tls_key_file)
    else {
        return Ok(options);
    };
    options
        .with_pem_identity(&read(certificate)?, &read(key)?)
        .map_err(|cause| unusable(key, &cause))
}
