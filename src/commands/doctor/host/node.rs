//! What only a node needs: the means to run containers, and to confine them.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use creel_config::CgroupMode;
use creel_model::Mebibytes;
use creel_node::{Survey, is_plain};
use nix::unistd::{AccessFlags, access, geteuid};
use procfs::{Current, Meminfo};

use super::{Host, Role, folders};
use crate::commands::doctor::finding::{Verdict, failure, ok, or_ok, warning};

fn survey(host: &Host) -> Option<Survey> {
    (host.role == Role::Node).then(|| Survey::take(&host.config.node))
}

pub(super) fn cgroups(host: &Host) -> Vec<Verdict> {
    let Some(Survey { has_cgroups, missing_controllers, .. }) = survey(host) else {
        return Vec::new();
    };
    let fix = "run the node and this as root, with creel-containers.service started or \
               `node.isolation.cgroup-parent` set";
    let (names, effects): (Vec<_>, Vec<_>) = missing_controllers.into_iter().unzip();
    let effects = effects.join("; ");
    vec![match host.config.node.isolation.cgroups {
        CgroupMode::Off => {
            warning(format!("they are off, so {effects}"), "remove `node.isolation.cgroups`")
        }
        CgroupMode::V1 | CgroupMode::V2 if !has_cgroups => {
            failure("none can be made of the version in `node.isolation.cgroups`", fix)
        }
        _ if names.is_empty() => {
            ok("they can limit memory, CPU and processes, and freeze containers")
        }
        _ => warning(format!("without the controllers for {}, {effects}", names.join(", ")), fix),
    }]
}

pub(super) fn accounts(host: &Host) -> Vec<Verdict> {
    match survey(host).map(|it| it.uses_accounts) {
        None => Vec::new(),
        Some(Err(cause)) => {
            vec![failure(cause, "run this as the node's account, or mend `[node.isolation]`")]
        }
        Some(Ok(true)) => {
            or_ok(obstacles(host), "containers run as accounts other than the node's")
        }
        Some(Ok(false)) => {
            let whom = if geteuid().is_root() { "root" } else { "the node's own account" };
            vec![warning(
                format!("containers run as {whom}, and so can read the node's secrets"),
                "set `node.isolation.run-as` to \"submitter\", which needs a node that runs as root",
            )]
        }
    }
}

/// What keeps another account from the node's folders, or from the program behind `creel run`.
fn obstacles(host: &Host) -> Vec<Verdict> {
    let (folders, program) = (folders::of(host), std::env::current_exe().unwrap_or_default());
    let odd = folders.iter().filter(|(_, folder)| !is_plain(folder)).map(|(key, folder)| {
        failure(
            format!("clients would put {folder:?} in commands unquoted"),
            format!("give `{key}` a path with only letters, digits and `/._-+@`"),
        )
    });
    let above = folders.iter().flat_map(|(_, folder)| folder.ancestors().skip(1));
    let on_the_way: BTreeSet<_> = above.chain(program.ancestors()).collect();
    let is_closed = |path: &&Path| path.metadata().is_ok_and(|it| it.mode() & 0o001 == 0);
    let closed = on_the_way.into_iter().filter(is_closed).map(|path| {
        failure(
            format!(
                "containers cannot get past {} to the node's folders or program",
                path.display()
            ),
            "`chmod o+x` it, or move them",
        )
    });
    odd.chain(closed).collect()
}

pub(super) fn programs(host: &Host) -> Vec<Verdict> {
    let Some(Survey { java_home, .. }) = survey(host) else { return Vec::new() };
    let runs = |program: &Path| program.is_file() && access(program, AccessFlags::X_OK).is_ok();
    let get_java = "install Java, or set JAVA_HOME in the node's environment";
    let mut verdicts = vec![match java_home.map(|home| home.join("bin/java")) {
        Some(java) if runs(&java) => ok(format!("Java is {}", java.display())),
        Some(java) => {
            failure(format!("JAVA_HOME leads to {java:?}, which cannot be run"), get_java)
        }
        None => warning("there is no Java, which Spark, MapReduce and Flink need", get_java),
    }];
    if !runs("/bin/bash".as_ref()) {
        verdicts
            .push(failure("there is no /bin/bash, which starts every container", "install bash"));
    }
    if let Some(script) = host.config.node.health.script.as_deref().filter(|script| !runs(script)) {
        verdicts.push(warning(
            format!("{} cannot be run, so the node ignores it", script.display()),
            "`chmod +x` it, or correct `node.health.script`",
        ));
    }
    verdicts
}

pub(super) fn size(host: &Host) -> Vec<Verdict> {
    let (Role::Node, Ok(memory)) = (host.role, Meminfo::current()) else { return Vec::new() };
    let (node, real) = (&host.config.node, Mebibytes(memory.mem_total >> 20));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let message = format!(
        "the node offers {} and {} vcores, of this machine's {real} and {cores} cores",
        node.memory, node.vcores
    );
    vec![match node.memory {
        offered if offered > real => {
            warning(message, "lower `node.memory`, or the kernel will kill containers")
        }
        offered if offered.0 < real.0 / 4 => {
            warning(message, "raise `node.memory`, unless other work needs the rest")
        }
        _ => ok(message),
    }]
}
