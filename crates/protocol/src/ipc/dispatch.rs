//! Finds the handler for a call, and turns its result into a reply.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use creel_model::{ErrorKind, VERSION, YarnError};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::frame::FrameBuilder;
use super::headers::{Detail, MethodHeader, ResponseHeader};
use crate::calls::{GetServiceStatus, MonitorHealth, ServiceState};
use crate::{Body, Call, Method, Result};

pub type Handler<S> =
    Box<dyn Fn(Arc<S>, Call, Body) -> BoxFuture<'static, Result<Body>> + Send + Sync>;
type Observer = Box<dyn Fn(&str, Duration, bool) + Send + Sync>;

/// A call that has been let in. It travels boxed, since each future on its way keeps room for it.
pub(super) struct Request {
    pub reply: ResponseHeader,
    pub method: MethodHeader,
    pub call: Call,
    pub body: Body,
}

/// The methods that a server answers. Each handler decides which callers it serves.
pub struct Dispatcher<S> {
    state: Arc<S>,
    protocols: HashMap<&'static str, HashMap<&'static str, Handler<S>>>,
    otherwise: Option<YarnError>,
    observer: Observer,
}

impl<S: Send + Sync + 'static> Dispatcher<S> {
    pub fn new(state: Arc<S>) -> Self {
        Self { state, protocols: HashMap::new(), otherwise: None, observer: Box::new(|_, _, _| ()) }
    }

    /// A handler runs to its end even if the caller goes away.
    pub fn on<M: Method, F>(
        mut self,
        handler: impl Fn(Arc<S>, Call, M::Request) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<M::Response>> + Send + 'static,
    {
        let handler: Handler<S> = Box::new(move |state, call, body| {
            let response = M::decode_request(body).map(|request| handler(state, call, request));
            async move { M::encode_response(response?.await?) }.boxed()
        });
        self.protocols.entry(M::PROTOCOL).or_default().insert(M::NAME, handler);
        self
    }

    pub(super) fn serves<M: Method>(&self) -> bool {
        self.protocols.get(M::PROTOCOL).is_some_and(|methods| methods.contains_key(M::NAME))
    }

    pub(crate) fn handle(
        &self,
        protocol: &str,
        method: &str,
        call: Call,
        body: Body,
    ) -> Option<BoxFuture<'static, Result<Body>>> {
        Some(self.protocols.get(protocol)?.get(method)?(self.state.clone(), call, body))
    }

    /// Answers `yarn rmadmin -getServiceState` and `-checkHealth`.
    pub fn reporting(self, state: ServiceState) -> Self {
        self.on::<GetServiceStatus, _>(move |_, _, ()| async move { Ok(state) })
            .on::<MonitorHealth, _>(async |_, _, ()| Ok(()))
    }

    /// Puts `wrap` around each handler so far. It is given the protocol's name and the method's.
    pub fn wrapped(
        self,
        wrap: impl Fn(&'static str, &'static str, Handler<S>) -> Handler<S>,
    ) -> Self {
        let protocols = self.protocols.into_iter().map(|(protocol, methods)| {
            let wrapped = methods.into_iter().map(|(name, it)| (name, wrap(protocol, name, it)));
            (protocol, wrapped.collect())
        });
        Self { protocols: protocols.collect(), ..self }
    }

    /// Answers every method that has no handler with `error`.
    pub fn otherwise(self, error: YarnError) -> Self {
        Self { otherwise: Some(error), ..self }
    }

    /// Tells `observer` each method that a handler has answered, how long it took, and if it failed.
    pub fn observed(self, observer: impl Fn(&str, Duration, bool) + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Gives the reply's whole frame.
    pub(super) async fn answer(&self, request: Box<Request>) -> Vec<u8> {
        let Request { reply, method: MethodHeader { method, protocol, .. }, call, body } = *request;
        let methods = self.protocols.get(protocol.as_str());
        let handler = methods.and_then(|methods| methods.get(method.as_str()));
        if let (None, Some(error)) = (handler, &self.otherwise) {
            return reply.refuse(Detail::Application, error.clone());
        }
        if methods.is_none() {
            let message = format!("Unknown protocol: {protocol} is not served on this port");
            return reply.refuse(Detail::NoSuchProtocol, ErrorKind::Unsupported.because(message));
        }
        let Some(handler) = handler else {
            let message =
                format!("Unknown method {method}: Creel {VERSION} does not serve it in {protocol}");
            return reply.refuse(Detail::NoSuchMethod, ErrorKind::Unsupported.because(message));
        };
        let started = Instant::now();
        let handling = AssertUnwindSafe(async { handler(self.state.clone(), call, body).await });
        let result = handling.catch_unwind().await.unwrap_or_else(|_| {
            Err(ErrorKind::Refused.because(format!("{method} hit a bug; see the server's log")))
        });
        (self.observer)(&method, started.elapsed(), result.is_err());
        match result {
            Ok(Body(response)) => FrameBuilder::new(&reply).bytes(&response).finish(),
            Err(error) => reply.refuse(Detail::Application, error),
        }
    }
}
