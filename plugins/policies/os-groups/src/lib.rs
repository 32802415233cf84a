//! Asks the router's operating system, as Hadoop does by default.

use creel_sdk::group_mapping::GroupMapping;
use creel_sdk::system_groups;

#[derive(Default)]
struct OsGroups;

impl GroupMapping for OsGroups {
    fn groups(&mut self, _: u64, user: &str) -> Result<Vec<String>, String> {
        system_groups::of_user(user)
    }
}

creel_sdk::no_settings!(OsGroups);
creel_sdk::export_group_mapping!(OsGroups);
