//! The messages that IPC itself puts in frames.

use bytes::Bytes;
use creel_model::{ErrorKind, YarnError, abridge};

use super::frame::FrameBuilder;
use super::limits::MAX_ERROR_MESSAGE;
use crate::exception::{class_of, kind_of};
use crate::tokens::NodeTokenIdProto;
use crate::wire::ids::AttemptIdProto;
use crate::wire::{Wire, pack};
use crate::{Caller, Result};

pub(super) const MAGIC: [u8; 4] = *b"hrpc";
pub(super) const VERSION: u8 = 9;
pub(super) const NO_AUTH: u8 = 0;
pub(super) const SASL_AUTH: u8 = 0xdf;
const PROTOBUF_ENGINE: i32 = 2;

/// The call ids of frames that are not calls.
pub(super) mod call_id {
    pub const NONE: i32 = -1;
    pub const CONTEXT: i32 = -3;
    pub const PING: i32 = -4;
    pub const SASL: i32 = -33;
}

pub(super) mod status {
    pub const SUCCESS: i32 = 0;
    pub const ERROR: i32 = 1;
    pub const FATAL: i32 = 2;
}

pub(super) mod sasl_state {
    pub const SUCCESS: i32 = 0;
    pub const NEGOTIATE: i32 = 1;
    pub const INITIATE: i32 = 2;
    pub const CHALLENGE: i32 = 3;
    pub const RESPONSE: i32 = 4;
    pub const WRAP: i32 = 5;
}

/// Where a call went wrong.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Application = 1,
    NoSuchMethod = 2,
    NoSuchProtocol = 3,
    Overloaded = 10,
    BadFrame = 12,
    VersionMismatch = 14,
    Unauthorised = 15,
}

type ZigZag = i32;

message! {
    RequestHeader {
        1 => engine: i32,
        2 => operation: i32,
        3 => call_id: ZigZag,
        4 => client_id: Bytes,
        5 => retry_count: ZigZag = "-1",
        1000 => on_behalf_of: Option<CallerProto>,
    }

    MethodHeader {
        1 => method: String,
        2 => protocol: String,
        3 => version: i64,
    }

    ResponseHeader {
        1 => call_id: u32,
        2 => status: i32,
        3 => version: u32,
        4 => exception: Option<String>,
        5 => message: Option<String>,
        6 => detail: Option<i32>,
        7 => client_id: Option<Bytes>,
        8 => retry_count: ZigZag = "-1",
    }

    Context {
        2 => user: UserInfo,
        3 => protocol: String,
    }

    UserInfo {
        1 => effective: Option<String>,
        2 => real: Option<String>,
    }

    Sasl {
        2 => state: i32,
        3 => token: Option<Bytes>,
        4 => auths: Vec<SaslAuth>,
    }

    SaslAuth {
        1 => method: String,
        2 => mechanism: String,
        3 => protocol: Option<String>,
        4 => server_id: Option<String>,
        5 => challenge: Option<Bytes>,
    }

    /// One field is set.
    CallerProto {
        1 => user: Option<String>,
        2 => master: Option<AttemptIdProto>,
        3 => node_client: Option<NodeTokenIdProto>,
        4 => daemon: Option<bool>,
    }
}

impl RequestHeader {
    pub(super) fn new(call_id: i32, client_id: Bytes) -> Self {
        Self { engine: PROTOBUF_ENGINE, call_id, client_id, ..Self::default() }
    }
}

impl ResponseHeader {
    /// Heads a frame that answers no call.
    pub(super) fn new(call_id: i32) -> Self {
        Self { call_id: call_id.cast_unsigned(), version: VERSION.into(), ..Self::default() }
    }

    pub(super) fn answering(request: &RequestHeader) -> Self {
        // A copy, so that a slow call does not keep its whole request in memory.
        let client_id = Some(Bytes::copy_from_slice(&request.client_id));
        Self { client_id, retry_count: request.retry_count, ..Self::new(request.call_id) }
    }

    /// The whole frame for an error. After a fatal one, the connection must close.
    pub(super) fn refuse(self, detail: Detail, error: YarnError) -> Vec<u8> {
        let (status, class) = match detail {
            Detail::Application | Detail::NoSuchMethod => (status::ERROR, class_of(error.kind)),
            Detail::NoSuchProtocol => (status::ERROR, crate::exception::NO_SUCH_PROTOCOL),
            _ => (status::FATAL, class_of(error.kind)),
        };
        let header = Self {
            status,
            exception: Some(class.into()),
            message: Some(abridge(error.message, MAX_ERROR_MESSAGE)),
            detail: Some(detail as i32),
            ..self
        };
        FrameBuilder::new(&header).finish()
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.status {
            status::SUCCESS => Ok(()),
            _ => Err(kind_of(self.exception()).because(self.message())),
        }
    }
}

impl Wire<Caller> for CallerProto {
    fn pack(caller: Caller) -> Self {
        let nobody = Self::default();
        match caller {
            Caller::User(name) => Self { user: Some(name), ..nobody },
            Caller::Master(attempt) => Self { master: Some(pack(attempt)), ..nobody },
            Caller::NodeClient(token) => Self { node_client: Some(pack(token)), ..nobody },
            Caller::Daemon => Self { daemon: Some(true), ..nobody },
        }
    }

    fn unpack(self) -> Result<Caller> {
        match self {
            Self { user: Some(name), .. } => Ok(Caller::User(name)),
            Self { master: Some(attempt), .. } => attempt.unpack().map(Caller::Master),
            Self { node_client: Some(token), .. } => token.unpack().map(Caller::NodeClient),
            Self { daemon: Some(true), .. } => Ok(Caller::Daemon),
            _ => Err(ErrorKind::AccessDenied.because("the stated caller is of an unknown kind")),
        }
    }
}
