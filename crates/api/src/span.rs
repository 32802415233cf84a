//! What managers say to each other, through a router, when an app spans subclusters. Its home
//! borrows containers, and a lender holds it as a guest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::{
    AppId, Ask, AttemptId, Consumption, ContainerId, ContainerStatus, Explanation, Location,
    NodeId, NodeReport, Resource, SignalCommand, Time, Token,
};
use creel_protocol::native_method;
use serde::{Deserialize, Serialize};

use crate::member::Delivery;

native_method!(
    /// Asks a router who could lend.
    pub FindLenders: Enquiry => Market
);
native_method!(
    /// Answers with those of the hosts and racks that a manager has nodes in.
    pub Locate: BTreeSet<Location> => BTreeSet<Location>
);
native_method!(
    /// A router passes it to the lender as [`Lend`].
    pub Borrow: LoanCall => LoanReply
);
native_method!(pub Lend: LoanCall => LoanReply);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enquiry {
    pub home: String,
    pub queues: BTreeSet<String>,
    /// Hosts and racks that the home does not have.
    pub places: BTreeSet<Location>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Market {
    /// By queue.
    pub offers: BTreeMap<String, Vec<Offer>>,
    /// By subcluster, the places asked about that are its own.
    pub places: BTreeMap<String, BTreeSet<Location>>,
    /// Subclusters that cannot lend, since another's container ids may be the same as theirs.
    pub clashing: BTreeSet<String>,
}

/// What one subcluster could lend to one queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub lender: String,
    pub room: Resource,
    pub largest_container: Resource,
    pub nodes: u32,
    pub node_labels: BTreeSet<String>,
}

/// A home has one call under way for each loan. Any call may be repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoanCall {
    pub home: String,
    pub lender: String,
    pub app: AppId,
    pub generation: u32,
    pub step: LoanStep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoanStep {
    /// Admits the app as a guest. The delivery has no master, and no credentials.
    Open(Box<Delivery>),
    Update(Box<Wishes>),
    /// The containers of an app that has `moved` get no chance to clean up.
    Close {
        moved: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wishes {
    /// When the home's manager took the lead, and a count. A lender ignores an earlier call.
    pub turn: (Time, u64),
    /// The attempt whose master has registered, if there is one.
    pub attempt: Option<AttemptId>,
    pub queue: String,
    pub priority: i32,
    /// All that is wanted of this lender.
    pub asks: Vec<Ask>,
    pub blacklist: BTreeSet<String>,
    /// Containers that the home has taken, each with its node, or is done with.
    pub changes: BTreeMap<ContainerId, Option<NodeId>>,
    /// `changes` has every container that the home counts.
    pub is_whole: bool,
    pub signals: Vec<(ContainerId, SignalCommand)>,
    /// The id of the key that signed the home's NM tokens.
    pub node_key: Option<i32>,
    pub fenced: bool,
    /// What is left of the home's lease. The call may be delayed, so the lender counts from the
    /// stamp of its own last reply, which was surely earlier.
    pub lease: Option<(Stamp, Duration)>,
    /// Set by the router: the lender is being evacuated, and must take its containers back.
    pub recalled: bool,
}

/// A time on one manager's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub leader_since: Time,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoanReply {
    Opened,
    /// Why the app cannot be a guest.
    Refused(String),
    Statement(Box<Statement>),
    /// The lender has restarted, and needs a call that is whole.
    Resync,
    /// The lender has nothing of the app.
    Gone,
    /// Why there is no answer for now.
    Away(String),
    /// The federation has given the lender up.
    Lost,
}

/// What a lender holds for a guest. Grants and ends are repeated until the home's `changes` name them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub stamp: Stamp,
    pub lent: Vec<Lent>,
    pub ended: Vec<ContainerStatus>,
    pub preempting: BTreeSet<ContainerId>,
    pub updated_nodes: Vec<NodeReport>,
    /// If its key is not the one in the wishes: that key's id, and a token for each node used.
    pub node_tokens: Option<(i32, BTreeMap<NodeId, Token>)>,
    pub headroom: Resource,
    /// What holds the asks back.
    pub wait: Option<Explanation>,
    /// By all of the guest's containers so far.
    pub consumed: Consumption,
}

/// A container that the home does not count yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lent {
    pub id: ContainerId,
    pub node: NodeId,
    pub node_http: String,
    pub rack: String,
    pub size: Resource,
    pub priority: i32,
    pub request_id: i64,
    /// `None` if it has started, as one that was lent before the home restarted has.
    pub token: Option<Token>,
    pub node_token: Token,
}
