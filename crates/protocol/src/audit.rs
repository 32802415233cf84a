//! The audit log: one line for each change and each denial, under the log target `audit`.
//!
//! Every text is quoted and escaped, so that none can end a line or pose as a field.

use std::fmt::Display;
use std::net::IpAddr;

use creel_model::abridge;

const LONGEST_TEXT: usize = 1024;

/// What somebody tried.
#[derive(Clone, Debug)]
pub struct Attempted {
    pub by: String,
    pub from: IpAddr,
    /// An RPC method, or an HTTP method and path.
    pub action: String,
    /// What the request named, such as an app. It may be empty.
    pub subject: String,
}

impl Attempted {
    pub fn done(self) {
        self.write("done", String::new());
    }

    /// It was allowed, and did not succeed.
    pub fn failed(self, cause: impl Display) {
        self.write("failed", cause.to_string());
    }

    pub fn denied(self, cause: impl Display) {
        self.write("denied", cause.to_string());
    }

    fn write(self, outcome: &str, cause: String) {
        let [by, action, subject, cause] =
            [self.by, self.action, self.subject, cause].map(|text| abridge(text, LONGEST_TEXT));
        let from = self.from.to_canonical();
        tracing::info!(target: "audit", %outcome, ?by, %from, ?action, ?subject, ?cause, "audit");
    }
}
