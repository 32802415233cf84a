//! A TCP relay on loopback that can be cut, as a network can.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

pub struct Relay {
    pub address: String,
    is_cut: watch::Sender<bool>,
    _runtime: Runtime,
}

impl Relay {
    pub fn to(target: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (target, (is_cut, watcher)) = (target.to_owned(), watch::channel(false));
        runtime.spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let Ok(far) = TcpStream::connect(&target).await else { continue };
                let (near, far) = (near.into_split(), far.into_split());
                tokio::spawn(pump(near.0, far.1, watcher.clone()));
                tokio::spawn(pump(far.0, near.1, watcher.clone()));
            }
        });
        Self { address, is_cut, _runtime: runtime }
    }

    /// While it is cut both ends hear only silence. What they sent arrives late, once it is mended.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}

async fn pump(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut buffer = vec![0; 16 << 10];
    loop {
        let length = from.read(&mut buffer).await?;
        if is_cut.wait_for(|is_cut| !is_cut).await.is_err() || length == 0 {
            return Ok(());
        }
        to.write_all(&buffer[..length]).await?;
    }
}
