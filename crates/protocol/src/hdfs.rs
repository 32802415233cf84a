//! The calls to a NameNode that keep a delegation token alive, and end it.

use creel_model::{Time, Token};

use crate::Body;
use crate::wire::{Instant, One, TokenProto};

pub const TOKEN_KIND: &str = "HDFS_DELEGATION_TOKEN";

protocol! {
    "org.apache.hadoop.hdfs.protocol.ClientProtocol"

    /// Gives the new expiry.
    RenewToken "renewDelegationToken":
        Token as One<TokenProto> => Time as Instant;
    CancelToken "cancelDelegationToken":
        Token as One<TokenProto> => () as ();
}
