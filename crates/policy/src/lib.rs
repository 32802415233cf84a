
pub mod scheduling;
