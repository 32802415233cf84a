//! How an ApplicationMaster on a stock member finds its own ResourceManager.
//!
//! It reads the scheduler's address from its submitter's settings, which name a router. So those
//! settings let a variable override the address, and the router sets it for masters that it sends
//! to a stock member.

/// For the `number`th address in the submitter's settings, from 1.
pub fn scheduler_variable(number: usize) -> String {
    format!("CREEL_SCHEDULER_{number}")
}

/// The value of the `number`th `yarn.resourcemanager.scheduler.address`.
pub fn scheduler_address(number: usize, router: &str) -> String {
    format!("${{env.{}:-{router}}}", scheduler_variable(number))
}
