//! The administration protocol's requests about nodes, and the reads of their labels.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::{Decommission, ErrorKind, NewSize, NodeId, Relabelling};

use super::client::LabelProto;
use super::ids::NodeIdProto;
use super::resource::ResourceProto;
use super::{Codec, Or, Wire, pack};
use crate::Result;
use crate::calls::Addressed;

const NORMAL: i32 = 1;
const GRACEFUL: i32 = 2;
const FORCEFUL: i32 = 3;
const UNLIMITED: i32 = -1;

mirror! {
    NewSizeProto for NewSize {
        1 => capacity: ResourceProto,
        2 => fit_within: i32 = "-1" as Seconds,
    }
}

pair!(NodeSizeProto(NodeIdProto, NewSizeProto) for (NodeId, NewSize););

/// Declares requests that are a list, and the subcluster that it is for.
macro_rules! addressed {
    ($($name:ident($tag:tt => Vec<$item:ident>, $subcluster:tt) for $domain:ty;)+) => {$(
        message!($name { $tag => order: Vec<$item>, $subcluster => subcluster: String, });

        impl Wire<Addressed<$domain>> for $name {
            fn pack((order, subcluster): Addressed<$domain>) -> Self {
                Self { order: pack(order), subcluster: Or("").pack(subcluster) }
            }

            fn unpack(self) -> Result<Addressed<$domain>> {
                Ok((self.order.unpack()?, field!(self.subcluster as Or(""))))
            }
        }
    )+};
}

addressed! {
    NodeSizesProto(1 => Vec<NodeSizeProto>, 2) for BTreeMap<NodeId, NewSize>;
    NewLabelsProto(2 => Vec<LabelProto>, 3) for BTreeMap<String, bool>;
    OldLabelsProto(1 => Vec<String>, 2) for BTreeSet<String>;
}

message! {
    RefreshNodesProto {
        1 => kind: i32 = "1",
        2 => timeout: Option<i32>,
        3 => subcluster: String,
    }

    RelabellingProto {
        1 => labels: Vec<LabelledNodeProto>,
        2 => known_nodes_only: bool,
        3 => subcluster: String,
    }

    LabelledNodeProto {
        1 => node: NodeIdProto,
        2 => labels: Vec<String>,
    }

    LabelNodesProto {
        1 => label: String,
        2 => nodes: Vec<NodeIdProto>,
    }
}

impl Wire<Addressed<Decommission>> for RefreshNodesProto {
    fn pack((decommission, subcluster): Addressed<Decommission>) -> Self {
        let (kind, timeout) = match decommission {
            Decommission::AtOnce => (NORMAL, None),
            Decommission::Graceful(timeout) => (GRACEFUL, timeout),
        };
        let timeout = timeout.map(|timeout| Seconds.pack(Some(timeout)));
        Self { kind, timeout, subcluster: Or("").pack(subcluster) }
    }

    fn unpack(self) -> Result<Addressed<Decommission>> {
        let timeout = self.timeout.map(|seconds| Seconds.unpack(seconds)).transpose()?;
        let decommission = match self.kind {
            NORMAL | FORCEFUL => Decommission::AtOnce,
            GRACEFUL => Decommission::Graceful(timeout.map(|it| it.unwrap_or(Duration::MAX))),
            kind => {
                return Err(ErrorKind::Refused.because(format!("{kind} is no way to decommission")));
            }
        };
        Ok((decommission, field!(self.subcluster as Or(""))))
    }
}

impl Wire<Addressed<Relabelling>> for RelabellingProto {
    fn pack(
        (Relabelling { labels, known_nodes_only }, subcluster): Addressed<Relabelling>,
    ) -> Self {
        Self { labels: pack(labels), known_nodes_only, subcluster: Or("").pack(subcluster) }
    }

    fn unpack(self) -> Result<Addressed<Relabelling>> {
        let order =
            Relabelling { labels: self.labels.unpack()?, known_nodes_only: self.known_nodes_only };
        Ok((order, field!(self.subcluster as Or(""))))
    }
}

impl Wire<(NodeId, Option<String>)> for LabelledNodeProto {
    fn pack((node, label): (NodeId, Option<String>)) -> Self {
        Self { node: pack(node), labels: Vec::from_iter(label) }
    }

    fn unpack(mut self) -> Result<(NodeId, Option<String>)> {
        let node: NodeId = field!(self.node);
        self.labels.retain(|label| !label.is_empty());
        if self.labels.len() > 1 {
            return Err(ErrorKind::Refused.because(format!(
                "{node} is given {} labels, and a node carries one",
                self.labels.len()
            )));
        }
        Ok((node, self.labels.pop()))
    }
}

impl Wire<(String, BTreeSet<NodeId>)> for LabelNodesProto {
    fn pack((label, nodes): (String, BTreeSet<NodeId>)) -> Self {
        Self { label, nodes: pack(nodes) }
    }

    fn unpack(self) -> Result<(String, BTreeSet<NodeId>)> {
        Ok((self.label, field!(self.nodes)))
    }
}

/// A time limit in seconds. A negative one is no limit, as is one too long for Java.
pub(super) struct Seconds;

impl Codec<Option<Duration>, i32> for Seconds {
    fn pack(self, limit: Option<Duration>) -> i32 {
        limit.and_then(|limit| limit.as_secs().try_into().ok()).unwrap_or(UNLIMITED)
    }

    fn unpack(self, seconds: i32) -> Result<Option<Duration>> {
        Ok(seconds.try_into().ok().map(Duration::from_secs))
    }
}

impl Codec<Option<Duration>, Option<i32>> for Seconds {
    fn pack(self, limit: Option<Duration>) -> Option<i32> {
        limit.map(|limit| self.pack(Some(limit)))
    }

    fn unpack(self, seconds: Option<i32>) -> Result<Option<Duration>> {
        self.unpack(seconds.unwrap_or(UNLIMITED))
    }
}
