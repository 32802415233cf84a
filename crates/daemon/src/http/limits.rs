//! What one HTTP client may take of a daemon.

use std::collections::HashMap;
use std::io::{self, ErrorKind, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

use crate::lock;

/// Past either of these, a new connection is closed at once.
const MOST_CONNECTIONS: usize = 10_000;
const MOST_FROM_ONE_ADDRESS: usize = 4_000;
/// Leaves room for a Kerberos ticket that lists many groups.
pub(super) const LARGEST_HEAD: usize = 256 << 10;
/// Unless a route sets its own.
pub(super) const LARGEST_BODY: usize = 2 << 20;
/// For the next request's header. Longer than clients keep an idle connection, so that they close first.
pub(super) const HEADER_TIMEOUT: Duration = Duration::from_secs(120);
/// With no byte moving either way. Longer than any route takes to answer.
const LONGEST_SILENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Default)]
pub(super) struct Room(Arc<Mutex<Occupants>>);

#[derive(Default)]
struct Occupants {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

pub(super) struct Place(Room, IpAddr);

impl Room {
    pub fn enter(&self, address: IpAddr) -> Option<Place> {
        let mut inside = lock(&self.0);
        let theirs = inside.by_address.get(&address).copied().unwrap_or(0);
        if inside.total >= MOST_CONNECTIONS || theirs >= MOST_FROM_ONE_ADDRESS {
            return None;
        }
        inside.total += 1;
        inside.by_address.insert(address, theirs + 1);
        Some(Place(self.clone(), address))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut inside = lock(&self.0.0);
        inside.total -= 1;
        if let Some(theirs @ 2..) = inside.by_address.remove(&self.1) {
            inside.by_address.insert(self.1, theirs - 1);
        }
    }
}

/// A stream that fails once its peer has stopped both sending and reading.
pub(super) struct Impatient<S> {
    stream: S,
    deadline: Pin<Box<Sleep>>,
}

impl<S: Unpin> Impatient<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, deadline: Box::pin(sleep(LONGEST_SILENCE)) }
    }

    fn watch<T>(
        &mut self,
        context: &mut Context<'_>,
        step: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let progress = step(Pin::new(&mut self.stream), context);
        if progress.is_pending() {
            ready!(self.deadline.as_mut().poll(context));
            return Poll::Ready(Err(ErrorKind::TimedOut.into()));
        }
        self.deadline.as_mut().reset(Instant::now() + LONGEST_SILENCE);
        progress
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Impatient<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.watch(context, |stream, context| stream.poll_read(context, buffer))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Impatient<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.watch(context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.watch(context, |stream, context| stream.poll_write_vectored(context, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[test]
    fn one_address_cannot_fill_the_room_and_leaving_frees_a_place() {
        let (room, address) = (Room::default(), |last| IpAddr::from([10, 0, 0, last]));
        let fill = |last| Vec::from_iter(std::iter::from_fn(|| room.enter(address(last))));
        let places = [1, 2, 3].map(fill);
        assert_eq!(places.each_ref().map(Vec::len), [4000, 4000, 2000]);
        drop(places);
        assert!(lock(&room.0).by_address.is_empty());
        assert_eq!(fill(1).len(), MOST_FROM_ONE_ADDRESS);
    }

    #[tokio::test(start_paused = true)]
    async fn a_peer_that_stops_sending_or_reading_is_dropped_and_a_slow_one_is_not() {
        let (ours, mut theirs) = duplex(1);
        let mut ours = Impatient::new(ours);
        for _ in 0..3 {
            let slowly = async {
                sleep(LONGEST_SILENCE / 2).await;
                theirs.write_u8(1).await
            };
            assert_eq!(tokio::try_join!(ours.read_u8(), slowly).unwrap().0, 1);
        }
        assert_eq!(ours.read_u8().await.unwrap_err().kind(), ErrorKind::TimedOut);
        assert_eq!(ours.write_all(b"unread").await.unwrap_err().kind(), ErrorKind::TimedOut);
    }
}
