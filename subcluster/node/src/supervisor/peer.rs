//! The supervisor's end of a connection. It never blocks, so a hung daemon cannot hang it.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use nix::poll::PollFlags;
use serde::Serialize;

use super::wire::{self, MAX_MESSAGE_BYTES, Order};

pub(super) struct Peer {
    stream: UnixStream,
    received: Vec<u8>,
    unsent: Vec<u8>,
    /// A peer that is dropped misses nothing: its next greeting tells it everything.
    pub open: bool,
}

impl Peer {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, received: Vec::new(), unsent: Vec::new(), open: true })
    }

    pub fn interest(&self) -> (BorrowedFd<'_>, PollFlags) {
        let mut flags = PollFlags::POLLIN;
        flags.set(PollFlags::POLLOUT, !self.unsent.is_empty());
        (self.stream.as_fd(), flags)
    }

    /// The orders that have arrived whole.
    pub fn receive(&mut self) -> Vec<Order> {
        let room = MAX_MESSAGE_BYTES - self.received.len();
        let read = (&self.stream).take(room as u64).read_to_end(&mut self.received);
        self.open &= read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        let whole = self.received.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines: Vec<u8> = self.received.drain(..whole).collect();
        let orders = serde_json::Deserializer::from_slice(&lines).into_iter();
        orders.map_while(|order| order.inspect_err(|_| self.open = false).ok()).collect()
    }

    pub fn send(&mut self, message: &impl Serialize) {
        match wire::encode(message) {
            Ok(line) if self.unsent.len() < MAX_MESSAGE_BYTES => self.unsent.extend(line),
            _ => self.open = false,
        }
    }

    pub fn flush(&mut self) {
        while self.open && !self.unsent.is_empty() {
            match self.stream.write(&self.unsent) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => self.open = false,
            }
        }
    }
}
