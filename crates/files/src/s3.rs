//! `s3a:`, set up by Hadoop's `fs.s3a.*` properties.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::iter::successors;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use creel_config::FileSystemSettings;
use creel_daemon::Account;
use creel_model::ResourceUrl;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::buffered::BufWriter;
use object_store::client::HttpError;
use object_store::path::Path;
use object_store::{
    ClientOptions, GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
};
use tokio::io::AsyncWriteExt;

use crate::backend::{Backend, Chunks, Draft, Modified, Status};
use crate::hadoop::{Conf, read_conf};
use crate::volume::outage;
use crate::{invalid, web};

const RETRIES: usize = 3;
const PARTS_AT_ONCE: usize = 2;
const FOLDER: Status =
    Status { is_folder: true, bytes: None, modified: Modified::Unknown, is_open_to_all: true };

/// The settings are read as the user, who so borrows no keys that they could not read.
pub(crate) fn connect(
    root: &ResourceUrl,
    settings: &FileSystemSettings,
    account: &Account,
) -> io::Result<Arc<dyn Backend>> {
    let name = root.host.as_deref().ok_or_else(|| invalid("it names no bucket; add one"))?;
    let conf = account.act(|| read_conf(settings))?;
    let builder = Bucket { name, conf }.builder(settings.s3_instance_credentials)?;
    web::choose_tls_provider();
    Ok(Arc::new(S3(Arc::new(builder.build().map_err(invalid)?))))
}

struct Bucket<'a> {
    name: &'a str,
    conf: Conf,
}

impl Bucket<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        let own = self.conf.get(&format!("fs.s3a.bucket.{}.{key}", self.name));
        own.or_else(|| self.conf.get(&format!("fs.s3a.{key}"))).map(String::as_str)
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.to_lowercase().parse().ok()
    }

    fn builder(&self, may_ask_instance: bool) -> io::Result<AmazonS3Builder> {
        let is_virtual = self.is_virtual_hosted();
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(self.name)
            .with_virtual_hosted_style_request(is_virtual)
            .with_client_options(ClientOptions::new().with_allow_http(true).with_timeout_disabled())
            .with_retry(RetryConfig { max_retries: RETRIES, ..RetryConfig::default() });
        if let Some(region) = self.region() {
            builder = builder.with_region(region);
        }
        if let Some((scheme, host)) = self.endpoint() {
            let bucket = if is_virtual { format!("{}.", self.name) } else { String::new() };
            builder = builder.with_endpoint(format!("{scheme}://{bucket}{host}"));
        }
        self.sign(builder, may_ask_instance)
    }

    fn endpoint(&self) -> Option<(&str, &str)> {
        let endpoint = self.get("endpoint")?.trim_end_matches('/');
        let is_plain = self.flag("connection.ssl.enabled") == Some(false);
        endpoint.split_once("://").or(Some((if is_plain { "http" } else { "https" }, endpoint)))
    }

    fn region(&self) -> Option<&str> {
        let of_endpoint = || self.endpoint()?.1.strip_prefix("s3.")?.strip_suffix(".amazonaws.com");
        self.get("endpoint.region").or_else(of_endpoint)
    }

    /// No name can go before an IP address, and certificates cover no bucket with a dot.
    fn is_virtual_hosted(&self) -> bool {
        let is_address = |host: &str| {
            host.starts_with('[') || host.chars().all(|c| c.is_ascii_digit() || ".:".contains(c))
        };
        self.flag("path.style.access") != Some(true)
            && !self.name.contains('.')
            && !self.endpoint().is_some_and(|(_, host)| is_address(host))
    }

    /// A builder that is given no keys asks the instance-metadata service, so that takes consent.
    fn sign(
        &self,
        builder: AmazonS3Builder,
        may_ask_instance: bool,
    ) -> io::Result<AmazonS3Builder> {
        let providers = self.get("aws.credentials.provider").unwrap_or_default();
        let anonymous = providers.split(',').position(|class| class.contains("Anonymous"));
        match (self.get("access.key").zip(self.get("secret.key")), anonymous) {
            (_, Some(0)) | (None, Some(_)) => Ok(builder.with_skip_signature(true)),
            (Some((id, secret)), _) => {
                let builder = builder.with_access_key_id(id).with_secret_access_key(secret);
                let token = self.get("session.token").into_iter();
                Ok(token.fold(builder, |it, token| it.with_config(AmazonS3ConfigKey::Token, token)))
            }
            (None, None) if may_ask_instance => Ok(builder),
            (None, None) => Err(invalid(format!(
                "there are no credentials for the bucket {:?}; set `fs.s3a.access.key` and \
                 `fs.s3a.secret.key` in `file-systems.hadoop-conf`, or turn on \
                 `file-systems.s3-instance-credentials`",
                self.name
            ))),
        }
    }
}

struct S3(Arc<dyn ObjectStore>);

#[async_trait]
impl Backend for S3 {
    /// A folder is a prefix of other keys.
    async fn status(&self, path: &str) -> io::Result<Status> {
        let key = key(path)?;
        match self.0.head(&key).await.map_err(translate) {
            Err(absent) if absent.kind() == ErrorKind::NotFound => {
                let first = self.0.list(Some(&key)).try_next().await.map_err(translate)?;
                first.map(|_| FOLDER).ok_or(absent)
            }
            found => Ok(status(&found?)),
        }
    }

    async fn read(&self, path: &str, offset: u64) -> io::Result<Chunks> {
        // An empty object has no range to ask for.
        let range = (offset > 0).then_some(GetRange::Offset(offset));
        let object = self.0.get_opts(&key(path)?, GetOptions { range, ..Default::default() }).await;
        Ok(object.map_err(translate)?.into_stream().map_err(translate).boxed())
    }

    async fn list(&self, path: &str) -> io::Result<Vec<(String, Status)>> {
        let folder = key(path)?;
        let listed = self.0.list_with_delimiter(Some(&folder)).await.map_err(translate)?;
        let files = listed.objects.iter().map(|object| (&object.location, status(object)));
        let entries = files.chain(listed.common_prefixes.iter().map(|prefix| (prefix, FOLDER)));
        // Hadoop marks a folder with an empty object of its name.
        let inside = entries.filter(|(key, _)| **key != folder);
        Ok(inside.filter_map(|(key, status)| Some((key.filename()?.into(), status))).collect())
    }

    async fn make_folder(&self, _path: &str, _mode: u32) -> io::Result<()> {
        Ok(())
    }

    async fn create(&self, path: &str) -> io::Result<Box<dyn Draft>> {
        Ok(Box::new(BufWriter::new(self.0.clone(), key(path)?).with_max_concurrency(PARTS_AT_ONCE)))
    }

    async fn remove_folder(&self, path: &str) -> io::Result<()> {
        let listing = self.0.list(Some(&key(path)?)).map(|object| object.map(|it| it.location));
        let keys: Vec<_> = listing.try_collect().await.map_err(translate)?;
        let removals = self.0.delete_stream(stream::iter(keys).map(Ok).boxed());
        removals.map_ok(drop).try_collect().await.map_err(translate)
    }
}

#[async_trait]
impl Draft for BufWriter {
    async fn write(&mut self, bytes: Bytes) -> io::Result<()> {
        self.put(bytes).await.map_err(translate)
    }

    async fn finish(&mut self) -> io::Result<()> {
        self.shutdown().await
    }
}

fn key(path: &str) -> io::Result<Path> {
    Path::parse(path).map_err(invalid)
}

fn status(object: &ObjectMeta) -> Status {
    let modified = Modified::Seconds(object.last_modified.timestamp());
    Status { is_folder: false, bytes: Some(object.size), modified, is_open_to_all: true }
}

fn translate(error: object_store::Error) -> io::Error {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    let mut causes = successors(Some(&error as &(dyn Error + 'static)), |cause| (*cause).source());
    // The library tells a status only in words.
    let is_down =
        causes.any(|it| it.is::<HttpError>() || it.to_string().contains("status code: 5"));
    match error {
        NotFound { .. } => io::Error::new(ErrorKind::NotFound, error.to_string()),
        PermissionDenied { .. } | Unauthenticated { .. } => {
            io::Error::new(ErrorKind::PermissionDenied, error.to_string())
        }
        _ if is_down => outage(error),
        _ => io::Error::other(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use AmazonS3ConfigKey::{AccessKeyId, Endpoint, Region, SkipSignature};

    use super::*;

    /// `items` are `key=value`. No client is built, so nothing can be dialled.
    fn configured(items: &str, may_ask_instance: bool) -> io::Result<AmazonS3Builder> {
        let pairs = items.split_whitespace().filter_map(|item| item.split_once('='));
        let conf = pairs.map(|(key, value)| (format!("fs.s3a.{key}"), value.into())).collect();
        Bucket { name: "b", conf }.builder(may_ask_instance)
    }

    #[test]
    fn hadoops_properties_set_up_the_client() {
        for (items, key, value) in [
            ("bucket.b.access.key=own bucket.c.access.key=other", AccessKeyId, "own"),
            ("endpoint=store", Endpoint, "https://b.store"),
            ("endpoint=store/ path.style.access=TRUE", Endpoint, "https://store"),
            ("endpoint=127.0.0.1:1 connection.ssl.enabled=false", Endpoint, "http://127.0.0.1:1"),
            ("endpoint=s3.eu-west-1.amazonaws.com", Region, "eu-west-1"),
            ("aws.credentials.provider=x.AnonymousAWSCredentialsProvider", SkipSignature, "true"),
        ] {
            let builder = configured(&format!("access.key=id secret.key=s {items}"), false);
            assert_eq!(builder.unwrap().get_config_value(&key).unwrap(), value, "{items}");
        }
    }

    #[test]
    fn instance_credentials_take_consent() {
        for items in
            ["", "access.key=id", "aws.credentials.provider=IAMInstanceCredentialsProvider"]
        {
            let refusal = configured(items, false).unwrap_err().to_string();
            assert!(refusal.contains("s3-instance-credentials"), "{refusal}");
        }
        assert!(configured("", true).is_ok());
    }
}
