//! What one peer may cost a server.

use std::time::Duration;

/// The largest frame before the peer has said who it is. A ticket from Active Directory lists its
/// holder's groups, in up to 48,000 bytes.
pub(super) const MAX_HANDSHAKE_FRAME: usize = 64 << 10;
/// The largest reply that a client reads. Java's clients have the same limit.
pub(super) const MAX_REPLY_FRAME: usize = 128 << 20;
/// A server keeps this for each connection. It holds a master's usual call.
pub(super) const READ_AHEAD: usize = 512;
pub(super) const MAX_USER_NAME: usize = 255;
/// Error messages may quote a request, and are abridged to this.
pub(super) const MAX_ERROR_MESSAGE: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub connections: usize,
    pub handshake: Duration,
    /// How long a connection may go without a whole frame while no call is in flight.
    /// Java's clients ping each minute.
    pub idle: Duration,
    pub client: Allowance,
    /// A router carries all its callers over one connection.
    pub daemon: Allowance,
    pub share: ShareLimits,
    /// What `connections` allows beyond this is kept for daemons.
    pub client_connections: usize,
}

/// The limits on one connection.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub frame_bytes: usize,
    pub calls_in_flight: usize,
}

/// The limits on one user, app or host, over all its connections.
#[derive(Clone, Copy)]
pub(super) struct ShareLimits {
    pub connections: usize,
    pub calls_in_flight: usize,
    pub bytes: usize,
}

pub(super) const LIMITS: Limits = Limits {
    connections: 50_000,
    handshake: Duration::from_secs(20),
    idle: Duration::from_secs(180),
    client: Allowance { frame_bytes: 8 << 20, calls_in_flight: 1024 },
    daemon: Allowance { frame_bytes: 64 << 20, calls_in_flight: 32_768 },
    share: ShareLimits { connections: 4096, calls_in_flight: 2048, bytes: 256 << 20 },
    client_connections: 40_000,
};
