//! Hadoop's lists of hosts: names among white space, or XML that can give each a timeout.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::Element;
use crate::LoadError;
use crate::findings::Origin;
use crate::source::Source;

/// Names and addresses in lower case, each with its own time to decommission, if it has one.
/// [`Duration::MAX`] is no limit.
pub type Hosts = BTreeMap<String, Option<Duration>>;

const EXAMPLE: &str = "<host><name>node7</name><timeout>600</timeout></host>";

pub fn read_hosts(path: &Path) -> Result<Hosts, LoadError> {
    let (source, mut hosts) = (Source::read(path)?, Hosts::new());
    if source.is_xml() {
        add_element(&Element::parse(&source)?, &mut hosts)?;
        return Ok(hosts);
    }
    // Java also ends a line at a lone carriage return.
    for (number, line) in (1..).zip(source.text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let origin = Origin { line: Some(number), ..source.origin.clone() };
        add_names(line.split('#').next().unwrap_or_default(), None, &origin, &mut hosts)?;
    }
    Ok(hosts)
}

/// A `<host>` counts at any depth. Hadoop passes over all else, which hides typing errors.
fn add_element(element: &Element, hosts: &mut Hosts) -> Result<(), LoadError> {
    if !element.text.trim().is_empty() {
        let name = &element.name;
        return Err(element.origin.refuses(format!("<{name}> holds text; write {EXAMPLE}")));
    }
    if element.name != "host" {
        return element.children.iter().try_for_each(|child| add_element(child, hosts));
    }
    let (names, others): (Vec<_>, Vec<_>) =
        element.children.iter().partition(|child| child.name == "name");
    let timeout = match others[..] {
        _ if names.is_empty() => {
            return Err(element.origin.refuses(format!("<host> has no <name>; write {EXAMPLE}")));
        }
        [] => None,
        [only] if only.name == "timeout" => Some(timeout(only)?),
        [.., stray] => {
            let reason = format!("<{}> is out of place; write {EXAMPLE}", stray.name);
            return Err(stray.origin.refuses(reason));
        }
    };
    names.iter().try_for_each(|name| add_names(&name.text, timeout, &name.origin, hosts))
}

fn timeout(element: &Element) -> Result<Duration, LoadError> {
    let text = element.text.trim();
    let seconds: i64 = text.parse().map_err(|_| {
        let reason =
            format!("the timeout {text:?} is not whole seconds; write 600, or -1 for none");
        element.origin.refuses(reason)
    })?;
    Ok(seconds.try_into().map_or(Duration::MAX, Duration::from_secs))
}

fn add_names(
    text: &str,
    timeout: Option<Duration>,
    origin: &Origin,
    hosts: &mut Hosts,
) -> Result<(), LoadError> {
    let names = text.split(|c: char| c.is_whitespace() || c == ',').filter(|it| !it.is_empty());
    for name in names {
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c)) {
            return Err(origin.refuses(format!(
                "{name:?} is not a host's name or address; list each in full, with no quotes or patterns"
            )));
        }
        hosts.insert(name.to_ascii_lowercase(), timeout);
    }
    Ok(())
}
