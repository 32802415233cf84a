//! What makes a type a remote method.

use std::marker::PhantomData;

use bytes::Bytes;
use creel_model::{ErrorKind, VERSION};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::wire::{self, Wire};

/// Creel's own calls. Only a connection made with the daemon token may use it.
pub const NATIVE_PROTOCOL: &str = "creel.Native";

/// A marker type that names a call and its types. See [`calls`](crate::calls).
pub trait Method: 'static {
    const PROTOCOL: &str;
    const NAME: &str;
    type Request: Send + 'static;
    type Response: Send + 'static;

    #[doc(hidden)]
    fn encode_request(request: Self::Request) -> Result<Body>;
    #[doc(hidden)]
    fn decode_request(body: Body) -> Result<Self::Request>;
    #[doc(hidden)]
    fn encode_response(response: Self::Response) -> Result<Body>;
    #[doc(hidden)]
    fn decode_response(body: Body) -> Result<Self::Response>;
}

/// `M`, for passing on without reading it.
pub struct Verbatim<M>(PhantomData<M>);

impl<M: Method> Method for Verbatim<M> {
    const PROTOCOL: &str = M::PROTOCOL;
    const NAME: &str = M::NAME;
    type Request = Body;
    type Response = Body;

    fn encode_request(request: Body) -> Result<Body> {
        Ok(request)
    }

    fn decode_request(body: Body) -> Result<Body> {
        Ok(body)
    }

    fn encode_response(response: Body) -> Result<Body> {
        Ok(response)
    }

    fn decode_response(body: Body) -> Result<Body> {
        Ok(body)
    }
}

/// An encoded request or response.
#[derive(Debug)]
pub struct Body(pub Bytes);

impl Body {
    pub fn from_json<T: Serialize>(value: T) -> Result<Self> {
        serde_json::to_vec(&value)
            .map(|json| Self(json.into()))
            .map_err(|error| ErrorKind::Refused.because(format!("cannot write JSON: {error}")))
    }

    /// One that cannot be read, such as a later release's new variant, is as an unknown method.
    pub fn into_request<T: DeserializeOwned>(self) -> Result<T> {
        self.into_json(ErrorKind::Unsupported, "request")
    }

    /// One that cannot be read is as silence: the call may well have taken effect.
    pub fn into_reply<T: DeserializeOwned>(self) -> Result<T> {
        self.into_json(ErrorKind::Unavailable, "reply")
    }

    fn into_json<T: DeserializeOwned>(self, kind: ErrorKind, what: &str) -> Result<T> {
        serde_json::from_slice(&self.0).map_err(|cause| {
            kind.because(format!(
                "Creel {VERSION} cannot read a {what} ({cause}); `creel versions` shows whether \
                 another release sent it"
            ))
        })
    }

    pub(crate) fn from_proto<W: Wire<D> + prost::Message, D>(value: D) -> Result<Self> {
        Ok(Self(W::pack(value).encode_to_vec().into()))
    }

    pub(crate) fn into_proto<W: Wire<D> + prost::Message + Default, D>(self) -> Result<D> {
        W::decode(self.0).map_err(wire::malformed)?.unpack()
    }
}

/// Declares a call between Creel's daemons, whose request and response travel as JSON:
/// `native_method!(pub RenewLease: LeaseRequest => Lease);`
#[macro_export]
macro_rules! native_method {
    ($(#[$doc:meta])* $visibility:vis $name:ident: $request:ty => $response:ty) => {
        $crate::declare_method!(
            $(#[$doc])* $visibility $name($crate::NATIVE_PROTOCOL, stringify!($name)):
            $request [$crate::Body::from_json, $crate::Body::into_request] =>
            $response [$crate::Body::from_json, $crate::Body::into_reply]
        );
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! declare_method {
    (
        $(#[$doc:meta])* $visibility:vis $name:ident($protocol:expr, $text:expr):
        $request:ty [$encode_request:expr, $decode_request:expr] =>
        $response:ty [$encode_response:expr, $decode_response:expr]
    ) => {
        $(#[$doc])*
        $visibility struct $name;

        const _: () = {
            type CodecResult<T> = ::std::result::Result<T, ::creel_model::YarnError>;

            impl $crate::Method for $name {
                const PROTOCOL: &str = $protocol;
                const NAME: &str = $text;
                type Request = $request;
                type Response = $response;

                fn encode_request(request: $request) -> CodecResult<$crate::Body> {
                    $encode_request(request)
                }

                fn decode_request(body: $crate::Body) -> CodecResult<$request> {
                    $decode_request(body)
                }

                fn encode_response(response: $response) -> CodecResult<$crate::Body> {
                    $encode_response(response)
                }

                fn decode_response(body: $crate::Body) -> CodecResult<$response> {
                    $decode_response(body)
                }
            }
        };
    };
}
