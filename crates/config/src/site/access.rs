//! The admin ACL, and whether applications' own ACLs count.

use creel_queues::Acl;

use super::{Reader, Unit};

const ADMINISTRATORS: &str = "yarn.admin.acl";

impl Reader {
    pub(super) fn access(&mut self) {
        self.copy("yarn.acl.enable", "access.private-apps", Unit::Flag);
        // A leading space means groups alone, so the text is not trimmed.
        let written = self.get(ADMINISTRATORS).and(self.site.properties.get(ADMINISTRATORS));
        if let Some(acl) = written.map(|text| Acl::from_hadoop(&text)) {
            self.set(ADMINISTRATORS, "access.administrators", acl.to_toml());
        }
    }
}
