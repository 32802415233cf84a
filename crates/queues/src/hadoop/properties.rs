//! Hadoop's property files, such as `yarn-site.xml` and `capacity-scheduler.xml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;

use super::xml::Element;
use crate::LoadError;
use crate::findings::Origin;
use crate::source::Source;

/// Hadoop's limit, which also ends a loop of `${…}` references.
const MAX_SUBSTITUTIONS: usize = 20;

/// Names are trimmed and values are not. An empty value sets nothing, and the last value wins
/// unless an earlier one is `final`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties {
    by_name: BTreeMap<String, Property>,
    pub(crate) origin: Origin,
    warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Property {
    value: String,
    is_final: bool,
    origin: Origin,
}

impl Properties {
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let root = Element::parse(&Source::read(path)?)?;
        if root.name != "configuration" {
            let reason =
                format!("a property file starts with <configuration>, not <{}>", root.name);
            return Err(root.origin.refuses(reason));
        }
        Ok(Self::from_element(&root))
    }

    pub(crate) fn from_element(root: &Element) -> Self {
        let origin = Origin { line: None, ..root.origin.clone() };
        let mut properties = Self { origin, ..Self::default() };
        properties.add_all(root);
        properties
    }

    /// Lays these properties over those of another file.
    #[must_use]
    pub fn over(self, under: &Properties) -> Self {
        let by_name = under.by_name.clone();
        let mut layered = Self { by_name, origin: self.origin, warnings: self.warnings };
        self.by_name.into_values().for_each(|property| layered.insert(property));
        layered
    }

    /// Supplies a value that other properties may refer to, unless the file sets it.
    pub fn set_default(&mut self, name: &str, value: &str) {
        let property =
            Property { value: value.into(), is_final: false, origin: self.origin.named(name) };
        self.by_name.entry(name.into()).or_insert(property);
    }

    /// The value, with references to properties and to `${env.NAME}` filled in.
    pub fn get(&self, name: &str) -> Option<String> {
        let mut value = self.by_name.get(name)?.value.clone();
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some(expanded) = self.expand_first(&value) else { break };
            value = expanded;
        }
        Some(value).filter(|value| !value.is_empty())
    }

    /// The names that start with `prefix`, in order.
    pub fn names<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let names = self.by_name.range(prefix.to_owned()..).map(|(name, _)| name.as_str());
        names.take_while(move |name| name.starts_with(prefix))
    }

    /// `message`, after the file, line and name of a property.
    pub fn remark(&self, name: &str, message: impl Display) -> String {
        self.origin_of(name).says(message)
    }

    /// What the file holds to no effect, such as the first of two values.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The names that values refer to, as in `${name}`.
    pub fn referenced(&self) -> BTreeSet<&str> {
        let references = self.by_name.values().flat_map(|it| it.value.split("${").skip(1));
        references.filter_map(|rest| Some(rest.split_once('}')?.0)).collect()
    }

    pub(crate) fn origin_of(&self, name: &str) -> Origin {
        self.by_name.get(name).map_or_else(|| self.origin.named(name), |it| it.origin.clone())
    }

    fn add_all(&mut self, parent: &Element) {
        for element in &parent.children {
            match element.name.as_str() {
                "configuration" => self.add_all(element),
                "property" => self.add(element),
                other => self.warn(
                    &element.origin,
                    format!("<{other}> is ignored; only <property> counts here"),
                ),
            }
        }
    }

    fn add(&mut self, element: &Element) {
        let field = |name| {
            let child = element.children.iter().rfind(|child| child.name == name);
            let attribute = || Some((element.attribute(name)?, &element.origin));
            child.map(|child| (child.text.as_str(), &child.origin)).or_else(attribute)
        };
        let Some((name, origin)) = field("name").filter(|(name, _)| !name.trim().is_empty()) else {
            return self.warn(&element.origin, "a <property> without a <name> is ignored");
        };
        let origin = origin.named(name.trim());
        if element.children.iter().filter(|child| child.name == "name").count() > 1 {
            self.warn(&origin, "this <property> has several names, and only the last counts");
        }
        let is_final = field("final").is_some_and(|(flag, _)| flag.trim() == "true");
        match field("value") {
            None => self.warn(&origin, "has no <value>, so it is ignored"),
            Some(("", _)) => {}
            Some((value, _)) => self.insert(Property { value: value.into(), is_final, origin }),
        }
    }

    fn insert(&mut self, new: Property) {
        let old = self.by_name.get(&new.origin.name);
        let stays = old.is_some_and(|old| old.is_final);
        let warning = old.filter(|old| old.value != new.value).map(|old| match stays {
            true => new
                .origin
                .says(format!("has no effect: the value at {} is final", old.origin.place())),
            false => {
                old.origin.says(format!("has no effect: it is set again at {}", new.origin.place()))
            }
        });
        self.warnings.extend(warning);
        if !stays {
            self.by_name.insert(new.origin.name.clone(), new);
        }
    }

    fn warn(&mut self, origin: &Origin, message: impl Display) {
        self.warnings.push(origin.says(message));
    }

    /// Fills in the first innermost reference, if it is to something known.
    fn expand_first(&self, value: &str) -> Option<String> {
        let first = value.find("${")?;
        let end = first + value[first..].find('}')?;
        let start = value[..end].rfind("${")?;
        let replacement = self.variable(&value[start + 2..end])?;
        Some(format!("{}{replacement}{}", &value[..start], &value[end + 1..]))
    }

    fn variable(&self, name: &str) -> Option<String> {
        let environment = |name: &str| std::env::var(name).ok();
        let from_outside = match name.strip_prefix("env.") {
            Some(name) => match (name.split_once(":-"), name.split_once('-')) {
                (Some((name, default)), _) => {
                    environment(name).filter(|it| !it.is_empty()).or(Some(default.into()))
                }
                (None, Some((name, default))) => environment(name).or(Some(default.into())),
                (None, None) => environment(name),
            },
            None if name == "user.name" => environment("USER"),
            None if name == "user.home" => environment("HOME"),
            None => None,
        };
        from_outside.or_else(|| self.by_name.get(name).map(|it| it.value.clone()))
    }
}
