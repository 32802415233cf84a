//! TLS with a certificate that follows its files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Tls(Arc<ArcSwap<ServerConfig>>);

struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

impl Tls {
    /// From then on, a change to the files applies to new connections.
    pub fn load((certificate, key): (&Path, &Path)) -> Result<Self> {
        let files = Files { certificate: certificate.into(), key: key.into() };
        let texts = files.read()?;
        let current = Arc::new(ArcSwap::from_pointee(files.parse(&texts)?));
        let watched = Arc::downgrade(&current);
        std::thread::Builder::new()
            .name("tls".into())
            .spawn(move || files.follow(texts, watched))?;
        Ok(Self(current))
    }

    pub(super) async fn accept<S>(&self, stream: S) -> io::Result<TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        TlsAcceptor::from(self.0.load_full()).accept(stream).await
    }
}

impl Files {
    fn read(&self) -> Result<[Vec<u8>; 2]> {
        let read = |path: &Path, setting| {
            fs::read(path).with_context(|| format!("cannot read {} (`{setting}`)", path.display()))
        };
        Ok([read(&self.certificate, "tls.certificate-file")?, read(&self.key, "tls.key-file")?])
    }

    /// The parser's own errors are left out, since they can quote the key.
    fn parse(&self, [chain, key]: &[Vec<u8>; 2]) -> Result<ServerConfig> {
        let (chain_file, key_file) = (self.certificate.display(), self.key.display());
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain).collect();
        let chain = chain.unwrap_or_default();
        ensure!(
            !chain.is_empty(),
            "{chain_file} (`tls.certificate-file`) holds no PEM certificate"
        );
        let key = PrivateKeyDer::from_pem_slice(key).ok().with_context(|| {
            format!("{key_file} (`tls.key-file`) holds no unencrypted PEM private key")
        })?;
        #[expect(deprecated, reason = "ring is the one provider that Creel runs")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ServerConfig::builder_with_provider(provider.into());
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        let config = builder.with_single_cert(chain, key);
        config.with_context(|| format!("cannot serve {chain_file} with the key in {key_file}"))
    }

    /// Halfway through a renewal the two do not match, so the last good pair stays in use.
    fn follow(&self, texts: [Vec<u8>; 2], current: Weak<ArcSwap<ServerConfig>>) {
        let mut seen = Some(texts);
        while let Some(current) = current.upgrade() {
            let texts = self.read();
            if texts.as_ref().ok() != seen.as_ref() {
                seen = texts.as_ref().ok().cloned();
                match texts.and_then(|texts| self.parse(&texts)) {
                    Ok(config) => {
                        current.store(config.into());
                        tracing::info!("serving a new certificate");
                    }
                    Err(error) => {
                        tracing::warn!(cause = ?format!("{error:#}"), "keeping the last certificate")
                    }
                }
            }
            std::thread::sleep(LOOK_INTERVAL);
        }
    }
}
