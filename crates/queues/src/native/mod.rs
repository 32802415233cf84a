//! The `[queues]` table of `creel.toml`.

mod spelling;

pub(crate) use spelling::{
    LEAF_TEMPLATE, PARENT_TEMPLATE, amounts_to_toml, quoted, resource_key, table_name,
};
