//! Serde's view of the tree: a [`Field`] is a `Deserializer` whose errors keep their place, path and remedy.

use std::cell::Cell;
use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny, IntoDeserializer, Visitor};

use super::field::Field;
use super::node::Value;
use crate::error::{Error, Result};

// Serde passes only plain data and messages between a type and its deserializer. These two cells carry a field to
// `with_field`, and its error back. Each is emptied straight after it is filled.
thread_local! {
    static OFFERED: Cell<Option<Field>> = const { Cell::new(None) };
    static REFUSAL: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Deserializes a value with `read`, which sees its whole field.
pub fn with_field<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    read: impl FnOnce(&Field) -> Result<T>,
) -> std::result::Result<T, D::Error> {
    IgnoredAny::deserialize(deserializer)?;
    let field = OFFERED.take().expect("serde's `flatten` and `untagged` hide the field, so the deck does not use them");
    read(&field).map_err(|error| {
        REFUSAL.set(Some(error));
        de::Error::custom("the value is refused")
    })
}

/// Implements `Deserialize` and `JsonSchema` for a value with a form of its own, from a function that reads its field
/// and one that gives its schema.
macro_rules! by_hand {
    ($type:ident $(<$inner:ident>)?, $read:expr, $schema:expr) => {
        impl<'de, $($inner: serde::de::DeserializeOwned)?> serde::Deserialize<'de> for $type$(<$inner>)? {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                $crate::deck::reader::with_field(deserializer, $read)
            }
        }

        impl$(<$inner: schemars::JsonSchema>)? schemars::JsonSchema for $type$(<$inner>)? {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema = $schema;
                schema(generator)
            }
        }
    };
}
pub(super) use by_hand;

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        REFUSAL.take().unwrap_or_else(|| Self::input(message.to_string()))
    }
}

impl Field {
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self.clone()).map_err(|error| error.at(self.place()))
    }
}

impl IntoDeserializer<'_, Error> for Field {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Field {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value() {
            Value::Bool(_) => self.deserialize_bool(visitor),
            Value::Number(_) => self.deserialize_f64(visitor),
            Value::Text(_) => self.deserialize_string(visitor),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Table(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        OFFERED.set(Some(self));
        visitor.visit_unit()
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.flag()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.within(self.rules.range())?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_u64(self.whole(self.rules.range())? as u64)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    /// An enum is a word, in any letter case.
    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, words: &[&str], visitor: V) -> Result<V::Value> {
        let choices: Vec<_> = words.iter().map(|&word| (word, word)).collect();
        visitor.visit_enum(self.choice(&choices)?.into_deserializer())
    }

    /// A lone value stands for a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let (items, [fewest, most]) = (self.items(), self.rules.lengths());
        if !(fewest..=most).contains(&items.len()) {
            return Err(self.error(format!("must have from {fewest} to {most} entries")));
        }
        visitor.visit_seq(SeqDeserializer::new(items.into_iter()))
    }

    /// An array of fixed length holds numbers.
    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(self.list_of(length, "numbers")?.into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(MapDeserializer::new(self.entries()?.into_iter().map(|(name, field)| (name.text, field))))
    }

    /// Unknown keys are refused first, then missing ones. The values are read in the order of their declaration.
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, keys: &[&str], visitor: V) -> Result<V::Value> {
        let mut keys = keys.to_vec();
        keys.retain(|key| self.dim == 3 || !self.rules.entry(key).is_only_3d());
        let table = self.table(&keys)?;
        for key in keys.iter().filter(|key| self.rules.requires(key)) {
            table.need(key)?;
        }
        let given = keys.iter().filter_map(|&key| Some((key, table.get(key)?.clone())));
        visitor.visit_map(MapDeserializer::new(given))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str bytes byte_buf unit unit_struct tuple_struct identifier
    }
}
