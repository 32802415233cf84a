//! `hdfs:`, by a NameNode's address or a nameservice.

mod secure;

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use creel_config::FileSystemSettings;
use creel_kerberos::Login;
use creel_model::ResourceUrl;
use creel_protocol::Tunnel;
use futures_util::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

pub(crate) use self::secure::call_issuer;
use crate::backend::{
    Backend, Chunks, DRAFT_SUFFIX, Draft, FILE_MODE, MOST_LISTED, Modified, Status, is_open_to_all,
};
use crate::hadoop::{Conf, read_conf};
use crate::volume::outage;
use crate::{Actor, invalid};

const DEFAULT_PORT: u16 = 8020;

pub(crate) fn connect(
    root: &ResourceUrl,
    settings: &FileSystemSettings,
    actor: &Actor,
    login: Option<&Login>,
    outages: usize,
) -> io::Result<Arc<dyn Backend>> {
    let mut conf = read_conf(settings)?;
    let mut name = resolve(root, &mut conf, outages)?;
    let (tunnels, user) = match secure::is_used(&conf) {
        true => secure::reroute(&mut name, &mut conf, actor, login)?,
        false => (Vec::new(), actor.user.clone()),
    };
    // The library would read `$HADOOP_CONF_DIR` itself, if it were given no folder.
    let builder = ClientBuilder::new().with_config_dir("/dev/null").with_config(conf);
    let client = builder.with_url(format!("hdfs://{name}")).with_user(user).build();
    Ok(Arc::new(Hdfs { client: client.map_err(translate)?, tunnels: tunnels.into() }))
}

/// The nameservice or `host:port` to dial.
fn resolve(root: &ResourceUrl, conf: &mut Conf, outages: usize) -> io::Result<String> {
    let default = conf.get("fs.defaultFS").and_then(|url| url.parse::<ResourceUrl>().ok());
    let named = [Some(root.clone()), default.filter(|default| default.scheme == "hdfs")];
    let (host, port) = (named.into_iter().flatten())
        .find_map(|url| Some((url.host?, url.port)))
        .ok_or_else(|| invalid("it names no NameNode, nor does `fs.defaultFS`; add one"))?;
    if let Some(names) = conf.get_mut(&format!("dfs.ha.namenodes.{host}")) {
        // The library waits for ever on a NameNode that hangs, so each outage starts with the next.
        let mut order: Vec<_> = names.split(',').map(str::trim).collect();
        let first = outages % order.len();
        order.rotate_left(first);
        *names = order.join(",");
        return Ok(host);
    }
    let single = conf.get(&format!("dfs.namenode.rpc-address.{host}")).cloned();
    Ok(single.unwrap_or_else(|| format!("{host}:{}", port.unwrap_or(DEFAULT_PORT))))
}

#[derive(Clone)]
struct Hdfs {
    client: Client,
    /// Whatever may still call a NameNode holds these.
    tunnels: Arc<[Tunnel]>,
}

#[async_trait]
impl Backend for Hdfs {
    async fn status(&self, path: &str) -> io::Result<Status> {
        Ok(status(&self.client.get_file_info(path).await.map_err(translate)?))
    }

    async fn read(&self, path: &str, offset: u64) -> io::Result<Chunks> {
        let file = self.client.read(path).await.map_err(translate)?;
        let start = file.file_length().min(offset.try_into().unwrap_or(usize::MAX));
        let (chunks, tunnels) =
            (file.read_range_stream(start, file.file_length() - start), self.tunnels.clone());
        Ok(chunks
            .map_err(translate)
            .inspect(move |_| {
                let _held = &tunnels;
            })
            .boxed())
    }

    async fn check_readable(&self, path: &str) -> io::Result<()> {
        self.client.read(path).await.map(drop).map_err(translate)
    }

    async fn has_open_ancestors(&self, path: &str) -> io::Result<bool> {
        for folder in Path::new(path).ancestors().skip(1).filter_map(Path::to_str) {
            if self.client.get_file_info(folder).await.map_err(translate)?.permission & 0o001 == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn list(&self, path: &str) -> io::Result<Vec<(String, Status)>> {
        let entries = self.client.list_status_iter(path, false).into_stream().take(MOST_LISTED + 1);
        let named = |entry: FileStatus| {
            (entry.path.rsplit('/').next().unwrap_or_default().into(), status(&entry))
        };
        entries.map_ok(named).map_err(translate).try_collect().await
    }

    async fn make_folder(&self, path: &str, mode: u32) -> io::Result<()> {
        self.client.mkdirs(path, mode, true).await.map_err(translate)
    }

    async fn create(&self, path: &str) -> io::Result<Box<dyn Draft>> {
        let options = WriteOptions::default().permission(FILE_MODE).overwrite(true);
        let writer = self.client.create(&format!("{path}{DRAFT_SUFFIX}"), options).await;
        let (hdfs, writer) = (self.clone(), writer.map_err(translate)?);
        Ok(Box::new(Upload { hdfs, writer, path: path.into() }))
    }

    async fn remove_folder(&self, path: &str) -> io::Result<()> {
        self.client.delete(path, true).await.map(drop).map_err(translate)
    }
}

struct Upload {
    hdfs: Hdfs,
    writer: FileWriter,
    path: String,
}

#[async_trait]
impl Draft for Upload {
    async fn write(&mut self, bytes: Bytes) -> io::Result<()> {
        self.writer.write_bytes(bytes).await.map(drop).map_err(translate)
    }

    async fn finish(&mut self) -> io::Result<()> {
        self.writer.close().await.map_err(translate)?;
        let draft = format!("{}{DRAFT_SUFFIX}", self.path);
        self.hdfs.client.rename(&draft, &self.path, true).await.map_err(translate)
    }
}

fn status(file: &FileStatus) -> Status {
    Status {
        is_folder: file.isdir,
        bytes: Some(file.length as u64),
        modified: Modified::Millis(file.modification_time as i64),
        is_open_to_all: is_open_to_all(file.permission.into(), file.isdir),
    }
}

fn translate(error: HdfsError) -> io::Error {
    use HdfsError::*;
    match error {
        FileNotFound(_) => io::Error::new(ErrorKind::NotFound, error),
        IOError(_) | DataTransferError(_) | BlocksNotFound(_) => outage(error),
        RPCError(class, text) | FatalRPCError(class, text) => {
            // The rest is a Java stack trace.
            let text = text.lines().next().unwrap_or(&class).to_owned();
            match class.rsplit('.').next().unwrap_or_default() {
                "FileNotFoundException" => io::Error::new(ErrorKind::NotFound, text),
                "AccessControlException" | "SecretManager$InvalidToken" => {
                    io::Error::new(ErrorKind::PermissionDenied, text)
                }
                "StandbyException" | "SafeModeException" | "RetriableException" => outage(text),
                _ => io::Error::other(text),
            }
        }
        other => io::Error::other(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_nameservice_before_it_is_a_host() {
        let settings = [
            ("fs.defaultFS", "hdfs://ha"),
            ("dfs.ha.namenodes.ha", "a, b"),
            ("dfs.namenode.rpc-address.one", "nn:9000"),
        ];
        let mut conf: Conf = settings.map(|(name, value)| (name.into(), value.into())).into();
        for (url, dialled) in [
            ("hdfs://ha:8020", "ha"),
            ("hdfs:///", "ha"),
            ("hdfs://one", "nn:9000"),
            ("hdfs://host", "host:8020"),
            ("hdfs://host:1", "host:1"),
        ] {
            assert_eq!(resolve(&url.parse().unwrap(), &mut conf, 0).unwrap(), dialled);
        }
        resolve(&"hdfs://ha".parse().unwrap(), &mut conf, 3).unwrap();
        assert_eq!(conf["dfs.ha.namenodes.ha"], "b,a");
        assert!(resolve(&"hdfs:///".parse().unwrap(), &mut Conf::new(), 0).is_err());
    }
}
