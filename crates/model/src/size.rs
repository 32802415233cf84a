use std::fmt;
use std::str::FromStr;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A memory size as people write it: `512MiB`, `1.5 GB`, `8g`.
///
/// Every unit is a power of 1024, as in YARN and Spark. A bare number is refused, because
/// YARN would read it as mebibytes and the JVM as bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mebibytes(pub u64);

const UNITS: [(&str, u64); 4] = [("P", 1 << 30), ("T", 1 << 20), ("G", 1 << 10), ("M", 1)];

impl FromStr for Mebibytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let upper = text.trim().to_uppercase();
        let stem = upper.strip_suffix('B').unwrap_or(&upper);
        let stem = stem.strip_suffix('I').unwrap_or(stem);
        UNITS
            .iter()
            .find_map(|(unit, scale)| {
                let number: f64 = stem.strip_suffix(unit)?.trim().parse().ok()?;
                let mebibytes = (number * *scale as f64).ceil();
                (0.0..=i64::MAX as f64).contains(&mebibytes).then_some(Self(mebibytes as u64))
            })
            .ok_or_else(|| {
                format!("{text:?} is not a memory size; write a number and a unit, such as \"512MiB\" or \"1.5GiB\"")
            })
    }
}

impl fmt::Display for Mebibytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.iter().find(|(_, scale)| self.0 > 0 && self.0.is_multiple_of(*scale));
        let (unit, scale) = whole.unwrap_or(&("M", 1));
        write!(f, "{}{unit}iB", self.0 / scale)
    }
}

impl Serialize for Mebibytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Mebibytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Size;

        impl Visitor<'_> for Size {
            type Value = Mebibytes;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a size with its unit, in quotes, such as \"512MiB\" or \"8GiB\"")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Mebibytes, E> {
                text.parse().map_err(E::custom)
            }
        }

        input.deserialize_str(Size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_in_the_usual_spellings() {
        for text in ["1.5GiB", "1536MiB", " 1536 mb", "1.5g", "1536Mi"] {
            assert_eq!(text.parse(), Ok(Mebibytes(1536)), "{text}");
        }
        for text in ["1536", "-1GiB", "1,5GiB", "GiB", "infGiB", "12KiB", ""] {
            assert!(text.parse::<Mebibytes>().is_err(), "{text}");
        }
        assert_eq!(Mebibytes(8192).to_string(), "8GiB");
        assert_eq!(Mebibytes(0).to_string(), "0MiB");
    }
}
