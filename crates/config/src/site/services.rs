//! The node's auxiliary services.

use toml::{Table, Value};

use super::{Reader, list};
use crate::services::{MAPREDUCE_SHUFFLE, is_name};

const SERVICES: &str = "yarn.nodemanager.aux-services";
const STOCK_SHUFFLE: &str = "org.apache.hadoop.mapred.ShuffleHandler";
const SHUFFLE_PORT: &str = "mapreduce.shuffle.port";
const STOCK_SHUFFLE_PORT: i64 = 13562;

impl Reader {
    /// `creel.toml` may give the class of a service that is only named here.
    pub(super) fn services(&mut self, overrides: &Table) {
        for name in self.get(SERVICES).map_or(Vec::new(), |text| list(&text)) {
            let class_property = format!("{SERVICES}.{name}.class");
            let class = self.get(&class_property);
            let is_stock = class.as_deref().is_none_or(|class| class == STOCK_SHUFFLE);
            let own = overrides.get("node").and_then(|node| node.get("services")?.get(&name));
            match class {
                _ if !is_name(&name) => self.fail(
                    SERVICES,
                    format!(
                        "{name:?} is not a name; part names of letters, digits and `_` by commas"
                    ),
                ),
                _ if name == MAPREDUCE_SHUFFLE && is_stock => self.shuffle_port(overrides),
                _ if own.is_some_and(|own| own.get("command").is_some()) => {}
                Some(class) => self.java_service(&name, &class_property, class),
                None if own.is_some() => {}
                None => {
                    self.warn(SERVICES, &format!("{name} is not run, for want of {class_property}"))
                }
            }
        }
    }

    /// A node that is given another HTTP address, as under `creel up`, may not be alone on its host.
    fn shuffle_port(&mut self, overrides: &Table) {
        let node_http = |settings: &Table| {
            Some(settings.get("node")?.get("http")?.as_str()?.rsplit_once(':')?.0.to_owned())
        };
        let port = self.number(SHUFFLE_PORT).unwrap_or(STOCK_SHUFFLE_PORT);
        if let (Some(host), None) = (node_http(&self.site.settings), node_http(overrides)) {
            self.set(SHUFFLE_PORT, "node.shuffle", format!("{host}:{port}"));
        }
    }

    /// The class reads its own properties, from the folder that this file is in.
    fn java_service(&mut self, name: &str, class_property: &str, class: String) {
        let own_jars = self.get(&format!("{SERVICES}.{name}.classpath")).unwrap_or_default();
        let own_jars = own_jars.split(':').filter(|entry| !entry.is_empty());
        let class_path = own_jars.chain([""]).map(|entry| self.local_path(entry.trim()));
        let settings = Table::from_iter([
            ("class".into(), class.into()),
            ("class-path".into(), Value::Array(class_path.map(Value::from).collect())),
        ]);
        self.set(class_property, &format!("node.services.{name}"), settings);
    }
}
