use serde::Deserialize;

/// How much of an RPC connection is guarded, weakest first. Hadoop's `hadoop.rpc.protection`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protection {
    /// The peers prove who they are, once.
    Authentication,
    /// Every byte is signed as well.
    Integrity,
    /// And encrypted.
    Privacy,
}

impl Protection {
    pub const ALL: [Self; 3] = [Self::Authentication, Self::Integrity, Self::Privacy];

    pub fn name(self) -> &'static str {
        match self {
            Self::Authentication => "authentication",
            Self::Integrity => "integrity",
            Self::Privacy => "privacy",
        }
    }
}
