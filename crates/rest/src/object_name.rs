//! JMX's patterns for beans' names, such as `Hadoop:service=ResourceManager,name=Queue*,*`.

use std::str::FromStr;

use regex::Regex;

use crate::RemoteException;

const LONGEST_PATTERN: usize = 1024;

pub(crate) struct Pattern {
    domain: Regex,
    properties: Vec<(String, Regex)>,
    /// A name may have other properties too.
    is_open: bool,
}

impl FromStr for Pattern {
    type Err = RemoteException;

    fn from_str(text: &str) -> Result<Self, RemoteException> {
        let read = || {
            let (domain, list) = text.split_once(':').filter(|_| text.len() <= LONGEST_PATTERN)?;
            let properties = list.split(',').filter(|property| *property != "*").map(|property| {
                let (key, value) = property.split_once('=')?;
                Some((key.into(), glob(value)?))
            });
            let is_open = list.split(',').any(|property| property == "*");
            Some(Self {
                domain: glob(domain)?,
                properties: properties.collect::<Option<_>>()?,
                is_open,
            })
        };
        read().ok_or_else(|| {
            RemoteException::bad_request(
                "that is not a bean's name or pattern, such as Hadoop:service=ResourceManager,*",
            )
        })
    }
}

impl Pattern {
    pub fn matches(&self, domain: &str, properties: &[(String, String)]) -> bool {
        let has = |(key, value): &(String, Regex)| {
            properties.iter().any(|(name, text)| name == key && value.is_match(text))
        };
        self.domain.is_match(domain)
            && self.properties.iter().all(has)
            && (self.is_open || self.properties.len() == properties.len())
    }
}

fn glob(text: &str) -> Option<Regex> {
    Regex::new(&format!("^{}$", regex::escape(text).replace(r"\*", ".*").replace(r"\?", "."))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_jmx_matches_them() {
        let name = [("name", "QueueMetrics"), ("q0", "root")].map(|(k, v)| (k.into(), v.into()));
        let matches = |text: &str| text.parse::<Pattern>().unwrap().matches("Hadoop", &name);
        for text in ["*:*", "Hadoop:*", "Had?op:q0=root,name=Queue*", "Hadoop:name=QueueMetrics,*"]
        {
            assert!(matches(text), "{text}");
        }
        for text in ["java.lang:*", "Hadoop:name=QueueMetrics", "Hadoop:q0=roo,*", "Hadoop:q1=*,*"]
        {
            assert!(!matches(text), "{text}");
        }
        for text in ["Hadoop", "Hadoop:", "Hadoop:name"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
