//! Reads of single records. Those that wait together share one `sync` and a few requests.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::{mpsc, oneshot};

use super::reader;
use super::session::Session;
use crate::{Result, Versioned, backend};

/// Further callers wait for room.
const MOST_WAITING: usize = 1024;

type Answer = Result<Option<Versioned<Vec<u8>>>>;
/// A key, and where its value goes.
type Get = (String, oneshot::Sender<Answer>);

pub(super) struct Gets(mpsc::Sender<Get>);

impl Gets {
    pub fn start(session: Arc<Session>) -> Self {
        let (sender, waiting) = mpsc::channel(MOST_WAITING);
        tokio::spawn(serve(session, waiting));
        Self(sender)
    }

    pub fn get(&self, key: String) -> BoxFuture<'static, Answer> {
        let (sender, (reply, answer)) = (self.0.clone(), oneshot::channel());
        async move {
            sender.send((key, reply)).await.map_err(backend)?;
            answer.await.map_err(backend)?
        }
        .boxed()
    }
}

async fn serve(session: Arc<Session>, mut waiting: mpsc::Receiver<Get>) {
    let (place, mut batch) = (&session.place, Vec::new());
    while waiting.recv_many(&mut batch, MOST_WAITING).await > 0 {
        let paths: &Vec<_> = &batch.iter().map(|(key, _)| place.layout.record(key)).collect();
        let read = |client| async move { reader::current_values(&client, paths.clone()).await };
        match session.retry(|client| read(client).map_err(|it| place.ensemble.explain(it))).await {
            Ok(values) => {
                batch.drain(..).zip(values).for_each(|((_, reply), it)| drop(reply.send(Ok(it))));
            }
            // Those behind would only fail in their turn.
            Err(error) => {
                let failed = batch.drain(..).chain(std::iter::from_fn(|| waiting.try_recv().ok()));
                failed.for_each(|(_, reply)| drop(reply.send(Err(error.clone()))));
            }
        }
    }
}
