use std::ffi::CString;

use nix::unistd::{Group, User, getgrouplist};

use crate::bindings::system_groups::Host;
use crate::sandbox::State;

impl Host for State {
    fn of_user(&mut self, user: String) -> Result<Vec<String>, String> {
        self.wait_for(move || {
            groups_of(&user).map_err(|error| format!("the system's user database failed: {error}"))
        })
    }
}

fn groups_of(name: &str) -> nix::Result<Vec<String>> {
    let (Ok(c_name), Some(user)) = (CString::new(name), User::from_name(name)?) else {
        return Ok(Vec::new());
    };
    let others = getgrouplist(&c_name, user.gid)?.into_iter().filter(|id| *id != user.gid);
    // As with `id -Gn`, a group that has no name goes by its number.
    let named = |id| Ok(Group::from_gid(id)?.map_or_else(|| id.to_string(), |group| group.name));
    [user.gid].into_iter().chain(others).map(named).collect()
}
