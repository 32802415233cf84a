//! Delegation tokens, rolling keys, daemons' proofs, and where secrets end up.

mod delegation;
mod secrets;
mod strangers;
