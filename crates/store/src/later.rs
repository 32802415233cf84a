//! Reading what a later release has written, while the two run side by side.

use std::collections::BTreeMap;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Error, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, Serialize, forward_to_deserialize_any};
use serde_json::Value;

/// The fields that a later release has added to a record. One that several routers change has
/// this as a `#[serde(flatten)]` field, so that an earlier release writes them back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaterFields(BTreeMap<String, Value>);

/// For `#[serde(deserialize_with)]` on a value that denies unknown fields: a typing mistake when a
/// person writes it, but an addition when a daemon does. Passes over them, at any depth.
pub fn known_fields<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    input: D,
) -> Result<T, D::Error> {
    T::deserialize(Known(Value::deserialize(input)?)).map_err(D::Error::custom)
}

struct Known(Value);

type Read<T> = serde_json::Result<T>;

fn entries<'de>(
    object: serde_json::Map<String, Value>,
) -> MapDeserializer<'de, impl Iterator<Item = (String, Known)>, serde_json::Error> {
    MapDeserializer::new(object.into_iter().map(|(name, value)| (name, Known(value))))
}

impl<'de> Deserializer<'de> for Known {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.0 {
            Value::Object(object) => visitor.visit_map(entries(object)),
            Value::Array(all) => visitor.visit_seq(SeqDeserializer::new(all.into_iter().map(Self))),
            plain => plain.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        if let Value::Object(object) = &mut self.0 {
            object.retain(|name, _| fields.contains(&name.as_str()));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        match self.0 {
            Value::Object(tagged) => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(tagged)))
            }
            plain => plain.deserialize_enum(name, variants, visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'_, serde_json::Error> for Known {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
