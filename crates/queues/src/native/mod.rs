//! The `[queues]` table of `creel.toml`.

mod read;
mod spelling;
mod tables;
mod values;
mod write;

pub(crate) use read::{Lines, Reader};
pub(crate) use spelling::{
    LEAF_TEMPLATE, PARENT_TEMPLATE, amounts_to_toml, quoted, resource_key, table_name,
};
pub(crate) use write::write;
