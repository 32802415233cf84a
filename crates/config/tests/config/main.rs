//! Files in, settings out.

mod membership;
mod site;
mod stock;
mod topology;
