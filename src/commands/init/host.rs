use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use anyhow::{Result, ensure};

const LONGEST_HOST: usize = 253;

/// A name in lower case, or an IP address.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub fn at(&self, port: u16) -> String {
        if self.is_ipv6() { format!("[{self}]:{port}") } else { format!("{self}:{port}") }
    }

    pub fn is_ipv6(&self) -> bool {
        matches!(self, Self::Address(IpAddr::V6(_)))
    }

    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost",
            Self::Address(address) => address.is_loopback(),
        }
    }
}

impl FromStr for Host {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Ok(address) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
            ensure!(
                !address.is_unspecified(),
                "nobody can dial {address}; give the host's own name"
            );
            return Ok(Self::Address(address));
        }
        ensure!(
            text.len() <= LONGEST_HOST
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)),
            "{text:?} is not a host; write a name such as rm1.example.com or an IP address, with no port"
        );
        Ok(Self::Name(text.to_lowercase()))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Address(address) => address.fmt(f),
        }
    }
}

pub fn list(hosts: &[Host]) -> String {
    hosts.iter().map(Host::to_string).collect::<Vec<_>>().join(", ")
}
