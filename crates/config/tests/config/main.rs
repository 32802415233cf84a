//! Files in, settings out.

mod site;
mod topology;
