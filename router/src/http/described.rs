//! Routes that describe themselves in OpenAPI.
//!
//! A route's description is read from its handler's signature, so the two cannot differ: each
//! extractor and the reply is a [`Part`], which adds itself to the operation.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::routing::{MethodRouter, get, post};
use creel_api::USER_HEADER;
use creel_api::views::Failure;
use serde_json::{Value, json};
use utoipa::openapi::path::ParameterIn;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, ToSchema};

use super::{Problem, State, Web};

pub(super) const BASE: &str = "/api/v1";

#[derive(Default)]
pub(super) struct Routes {
    router: axum::Router<Arc<Web>>,
    /// By path, and then by method.
    operations: BTreeMap<String, BTreeMap<&'static str, Operation>>,
}

#[derive(Default)]
pub(super) struct Operation {
    fields: Value,
    parameters: Vec<Value>,
    /// Those that it refers to by name.
    schemas: Vec<(String, RefOr<Schema>)>,
}

/// An extractor or a reply.
pub(super) trait Part {
    fn describe(operation: &mut Operation);
}

/// A handler whose arguments and reply are all parts.
pub(super) trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signatures {
    ($(($($argument:ident),*))+) => {$(
        impl<F, Reply, $($argument: Part),*> Signature<($($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> Reply,
            Reply: Future<Output: Part>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                <Reply::Output as Part>::describe(operation);
            }
        }
    )+};
}

signatures!(()(A)(A, B)(A, B, C)(A, B, C, D));

impl Routes {
    pub fn get<H, T: 'static, A>(self, path: &str, handler: H, summary: &str) -> Self
    where
        H: Handler<T, Arc<Web>> + Signature<A>,
    {
        self.add(path, ("get", get(handler)), summary, H::describe)
    }

    pub fn post<H, T: 'static, A>(self, path: &str, handler: H, summary: &str) -> Self
    where
        H: Handler<T, Arc<Web>> + Signature<A>,
    {
        self.add(path, ("post", post(handler)), summary, H::describe)
    }

    /// Sets the largest request for the routes added so far.
    pub fn accepting(self, bytes: usize) -> Self {
        Self { router: self.router.route_layer(DefaultBodyLimit::max(bytes)), ..self }
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (path, methods) in other.operations {
            self.operations.entry(path).or_default().extend(methods);
        }
        Self { router: self.router.merge(other.router), ..self }
    }

    fn add(
        mut self,
        path: &str,
        (method, route): (&'static str, MethodRouter<Arc<Web>>),
        summary: &str,
        describe: fn(&mut Operation),
    ) -> Self {
        let mut operation = Operation::default();
        operation.fields["summary"] = summary.into();
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        operation.parameters.extend(names.map(
            |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
        ));
        describe(&mut operation);
        operation.fields["responses"]["default"] =
            json!({"description": "A failure.", "content": operation.json::<Failure>()});
        operation.fields["parameters"] = std::mem::take(&mut operation.parameters).into();
        let path = format!("{BASE}{path}");
        if let schemes @ [_, ..] = creel_access::credentials_for(&method.to_uppercase(), &path) {
            operation.fields["security"] = schemes.iter().map(|it| json!({*it: []})).collect();
        }
        self.operations.entry(path.clone()).or_default().insert(method, operation);
        Self { router: self.router.route(&path, route), ..self }
    }

    pub fn into_router(self) -> axum::Router<Arc<Web>> {
        self.router
    }

    pub fn document(&self) -> Value {
        let mut paths = json!({});
        for (path, methods) in &self.operations {
            for (method, operation) in methods {
                paths[path][method] = operation.fields.clone();
            }
        }
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Creel",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "A router's own API. Times are milliseconds since the Unix epoch.",
            },
            "paths": paths,
            "components": {
                "schemas": self.schemas().collect::<BTreeMap<_, _>>(),
                "securitySchemes": {
                    "token": {"type": "http", "scheme": "bearer", "description": "The admin token."},
                    "kerberos": {"type": "http", "scheme": "negotiate"},
                    "user": {"type": "apiKey", "in": "header", "name": USER_HEADER},
                },
            },
        })
    }

    fn schemas(&self) -> impl Iterator<Item = (&String, &RefOr<Schema>)> {
        let operations = self.operations.values().flat_map(BTreeMap::values);
        operations.flat_map(|operation| &operation.schemas).map(|(name, schema)| (name, schema))
    }
}

impl Operation {
    pub fn query<T: IntoParams>(&mut self) {
        let parameters = T::into_params(|| Some(ParameterIn::Query));
        self.parameters.extend(parameters.iter().map(|parameter| json!(parameter)));
    }

    pub fn body<T: ToSchema>(&mut self) {
        self.fields["requestBody"] = json!({"required": true, "content": self.json::<T>()});
    }

    pub fn answers_with_text(&mut self, media_type: &str) {
        self.answers(json!({media_type: {"schema": {"type": "string"}}}));
    }

    fn answers(&mut self, content: Value) {
        self.fields["responses"]["200"] = json!({"description": "Success.", "content": content});
    }

    fn json<T: ToSchema>(&mut self) -> Value {
        T::schemas(&mut self.schemas);
        let schema = match T::name() {
            name if ["Vec", "BTreeMap", "Value"].contains(&&*name) => json!(T::schema()),
            name if name == <()>::name() => json!({"type": "null"}),
            name => {
                self.schemas.push((name.to_string(), T::schema()));
                json!({"$ref": format!("#/components/schemas/{name}")})
            }
        };
        json!({"application/json": {"schema": schema}})
    }
}

impl Part for State {
    fn describe(_: &mut Operation) {}
}

impl<T: ToSchema> Part for Json<T> {
    fn describe(operation: &mut Operation) {
        let content = operation.json::<T>();
        operation.answers(content);
    }
}

impl<T: Part> Part for Result<T, Problem> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use crate::http::api;

    #[test]
    fn no_two_types_share_a_name() {
        let (routes, mut seen) = (api(), BTreeMap::new());
        for (name, schema) in routes.schemas() {
            let first = *seen.entry(name).or_insert(schema);
            assert!(first == schema, "rename one {name} with #[schema(as = …)]");
        }
    }

    #[test]
    fn the_manual_lists_every_route() {
        let manual = include_str!("../../../docs/http-api.md");
        let listed = |line: &str, method: &str, path: &str| {
            line.starts_with(&format!("| `{} {path}`", method.to_uppercase()))
        };
        for (path, methods) in &api().operations {
            let path = path.strip_prefix(super::BASE).unwrap();
            for method in methods.keys() {
                let is_listed = manual.lines().any(|line| listed(line, method, path));
                assert!(is_listed, "docs/http-api.md has no row for {method} {path}");
            }
        }
    }
}
