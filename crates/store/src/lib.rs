//! Durable, versioned records.

mod embedded;
mod record;

use futures_util::future::BoxFuture;

pub use embedded::Embedded;
pub use record::{LARGEST_RECORD, Record, Write};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store failed: {0}")]
    Backend(String),
    #[error("the store is behind: too many writes are waiting")]
    Busy,
    #[error("the record {key} takes {size} bytes, and the limit is {LARGEST_RECORD}")]
    TooLarge { key: String, size: usize },
    #[error(
        "the record {key} has format {found}, and this Creel reads up to {known}; run a newer Creel"
    )]
    Newer { key: String, found: u32, known: u32 },
    #[error("the record {key} is damaged: {cause}")]
    Damaged { key: String, cause: String },
}

pub type Result<T> = std::result::Result<T, StoreError>;

/// A key and its value.
pub type Entry = (String, Vec<u8>);

/// Bytes under keys of the form `folder/name`.
pub trait Store: Send + Sync {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Vec<u8>>>>;

    /// Every key and value in `folder`, in key order.
    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>>;

    /// Applies all of `writes` or none. Commits take effect in the order of these calls, polled
    /// or not, and the future resolves once this one is durable.
    fn commit(&self, writes: Vec<Write>) -> BoxFuture<'static, Result<()>>;
}

impl dyn Store {
    pub async fn read<R: Record>(&self, name: &str) -> Result<Option<R>> {
        let key = record::key::<R>(name);
        self.get(key.clone()).await?.map(|bytes| record::decode(&key, &bytes)).transpose()
    }

    pub async fn read_all<R: Record>(&self) -> Result<Vec<R>> {
        self.list(R::FOLDER).await?.iter().map(|(key, bytes)| record::decode(key, bytes)).collect()
    }

    pub async fn put<R: Record>(&self, name: &str, record: &R) -> Result<()> {
        self.commit(vec![Write::put(name, record)?]).await
    }
}
