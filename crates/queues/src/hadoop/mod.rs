//! Readers for Hadoop's own files.

mod allocations;
mod capacity;
mod fair_rules;
mod hosts;
mod mappings;
mod properties;
mod reader;
mod site;
mod unread;
mod values;
mod xml;

pub use hosts::{Hosts, read_hosts};
pub use properties::Properties;
use reader::Reader;
pub(crate) use site::scheduler_of;
pub use unread::is_scheduler_property;
use xml::Element;

use crate::draft::Draft;
use crate::findings::Findings;
use crate::settings::CAPACITY_PREFIX;
use crate::source::Source;
use crate::{LoadError, SchedulerKind};

const CAPACITY_FILE: &str = "capacity-scheduler.xml";
const FAIR_FILE: &str = "fair-scheduler.xml";
const FAIR_FILE_PROPERTY: &str = "yarn.scheduler.fair.allocation.file";
const ROOT_QUEUES: &str = "yarn.scheduler.capacity.root.queues";

/// Reads a `capacity-scheduler.xml` or a fair allocation file.
pub(crate) fn read(
    source: &Source,
    site: Option<&Properties>,
    findings: &mut Findings,
) -> Result<Draft, LoadError> {
    let root = Element::parse(source)?;
    let none = Properties::default();
    let under = site.unwrap_or(&none);
    match root.name.as_str() {
        "allocations" => {
            let mut draft = Reader::read(under, SchedulerKind::Fair, site.is_some(), findings);
            allocations::read(&root, &mut draft, findings);
            Ok(draft)
        }
        "configuration" => {
            let properties = Properties::from_element(&root).over(under);
            findings.adopt(properties.warnings());
            let mut draft = Reader::read(&properties, SchedulerKind::Capacity, site.is_some(), findings);
            unread::warn_of_strays(&properties, under, findings);
            draft.cluster.origin = properties.origin.clone();
            Ok(draft)
        }
        other => Err(root.origin.refuses(format!(
            "a queue file starts with <configuration> (capacity) or <allocations> (fair), not <{other}>"
        ))),
    }
}

/// Reads the queue file that a ResourceManager with this `yarn-site.xml` would.
pub(crate) fn read_beside(
    site: &Properties,
    scheduler: SchedulerKind,
    findings: &mut Findings,
) -> Result<Draft, LoadError> {
    let named = site.get(FAIR_FILE_PROPERTY).filter(|_| scheduler == SchedulerKind::Fair);
    let name = match scheduler {
        SchedulerKind::Capacity => CAPACITY_FILE,
        SchedulerKind::Fair => named.as_deref().unwrap_or(FAIR_FILE),
        SchedulerKind::Fifo => return Ok(Reader::read(site, scheduler, true, findings)),
    };
    let origin = site.origin_of(FAIR_FILE_PROPERTY);
    let path = xml::local_path(name, &site.origin).map_err(|reason| origin.refuses(reason))?;
    if path.exists() || named.is_some() {
        return read(&Source::read(&path)?, Some(site), findings);
    }
    let missing = format!("there is no {}", path.display());
    match scheduler {
        SchedulerKind::Fair => {
            findings.warn(&site.origin, format!("{missing}, so no queue is declared"))
        }
        _ if site.get(ROOT_QUEUES).is_some() => {}
        _ => {
            return Err(site.origin.refuses(format!(
                "{missing}, and so no {ROOT_QUEUES}; create it, or define [queues] in creel.toml"
            )));
        }
    }
    Ok(Reader::read(site, scheduler, true, findings))
}

/// What `yarn-site.xml` says of the scheduler, for queues that are defined in TOML.
pub(crate) fn read_site_only(
    site: &Properties,
    scheduler: SchedulerKind,
    findings: &mut Findings,
) -> Draft {
    Reader::read_cluster_only(site, scheduler, findings)
}

/// Whether XML is a `yarn-site.xml` rather than a queue file.
pub(crate) fn is_site(source: &Source) -> Result<bool, LoadError> {
    let root = Element::parse(source)?;
    let properties = Properties::from_element(&root);
    let for_daemons = |name: &str| !is_scheduler_property(name) || name == site::SCHEDULER_CLASS;
    let named_so = source.origin.file.as_ref().is_some_and(|it| it.ends_with("yarn-site.xml"));
    let has_queues = properties.names(CAPACITY_PREFIX).next().is_some();
    Ok(root.name == "configuration"
        && (named_so || (!has_queues && properties.names("yarn.").any(for_daemons))))
}
