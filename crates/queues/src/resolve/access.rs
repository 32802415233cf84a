//! Who may use a queue, given that whatever an ancestor grants holds below it.

use super::Checker;
use crate::draft::{Section, Value};
use crate::{Acl, Queue, QueueConfig, SchedulerKind, Setting};

pub(super) fn resolve(
    section: &Section,
    cluster: &Section,
    config: &QueueConfig,
    parent: &Queue,
    queue: &mut Queue,
) {
    let enforced = is_enforced(cluster);
    let administrators = acl(section, Setting::Administrators);
    let open_root = (queue.path == "root").then_some(&Acl::Everyone);
    let submitters = acl(section, Setting::Submitters).or(open_root);

    queue.submitters = union([Some(&parent.submitters), submitters, administrators]);
    queue.administrators = union([
        Some(&parent.administrators),
        administrators,
        acl(cluster, Setting::ClusterAdministrators),
    ]);
    if let Some(Value::PriorityAcls(acls)) = section.get(Setting::PriorityAcls).filter(|_| enforced)
    {
        queue.priority_acls.clone_from(acls);
        queue.priority_acls.sort_by_key(|acl| acl.maximum);
    }
    if !enforced {
        queue.administrators = Acl::Everyone;
        // The fair scheduler checks submissions even so.
        if config.scheduler != SchedulerKind::Fair {
            queue.submitters = Acl::Everyone;
        }
    }
}

impl Checker<'_> {
    /// Warns of an ACL that looks closed while the queue is open.
    pub(super) fn acls(&mut self, section: &Section, queue: &Queue) {
        let name = |setting, queue| self.config.setting_name(setting, queue, "");
        let switch = format!("has no effect until {} is true", name(Setting::EnforceAcls, None));
        let enforced = is_enforced(self.cluster);
        if let Some(origin) = section.written(Setting::PriorityAcls, "").filter(|_| !enforced) {
            self.findings.warn(origin, &switch);
        }
        let root = Some(&self.config.root);
        for (setting, effective) in [
            (Setting::Submitters, &queue.submitters),
            (Setting::Administrators, &queue.administrators),
        ] {
            let looks_closed = acl(section, setting).is_some_and(|own| *own != Acl::Everyone);
            let Some(origin) = section
                .written(setting, "")
                .filter(|_| looks_closed && *effective == Acl::Everyone)
            else {
                continue;
            };
            let checked = enforced
                || (setting == Setting::Submitters && self.config.scheduler == SchedulerKind::Fair);
            let to_close = match setting {
                _ if !checked => {
                    self.findings.warn(origin, &switch);
                    continue;
                }
                Setting::Submitters => {
                    format!("{} and {}", name(setting, root), name(Setting::Administrators, root))
                }
                _ if acl(self.cluster, Setting::ClusterAdministrators) == Some(&Acl::Everyone) => {
                    name(Setting::ClusterAdministrators, None)
                }
                _ => name(setting, root),
            };
            self.findings.warn(origin, format!(
                "has no effect: {} is open to everyone, since an ancestor's ACL or the right to administer also grants access; close {to_close}, and any ACL between",
                queue.path
            ));
        }
    }
}

fn is_enforced(cluster: &Section) -> bool {
    cluster.flag(Setting::EnforceAcls) != Some(false)
}

fn acl(section: &Section, setting: Setting) -> Option<&Acl> {
    if let Value::Acl(acl) = section.get(setting)? { Some(acl) } else { None }
}

fn union(acls: [Option<&Acl>; 3]) -> Acl {
    acls.into_iter().flatten().fold(Acl::NOBODY, |all, acl| match (all, acl) {
        (Acl::Only { users, groups }, Acl::Only { users: more_users, groups: more_groups }) => {
            Acl::Only { users: &users | more_users, groups: &groups | more_groups }
        }
        _ => Acl::Everyone,
    })
}
