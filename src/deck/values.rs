//! The kinds of value that many tables share.

use schemars::json_schema;

use super::field::Field;
use super::node::Name;
use super::reader::by_hand;
use super::schema::word_or;
use crate::error::Result;
use crate::tensor::Vec3;

// A key of the type `Field` is read later, when the keys that it depends on are known.
// `#[schemars(with = "...")]` gives it its schema.
by_hand!(Field, |field| Ok(field.clone()), |_| true.into());

by_hand!(Name, Field::name, |_| json_schema!({ "type": ["string", "integer"], "minimum": 0 }));

/// A value with the field that it was read from, so that a later check can point at it.
pub struct Placed<T> {
    pub value: T,
    pub field: Field,
}

by_hand!(Placed<T>, |field| Ok(Self { value: field.read()?, field: field.clone() }), T::json_schema);

impl<T> Placed<T> {
    /// Refuses the key if it is given.
    pub fn forbid(key: &Option<Self>, why: &str) -> Result<()> {
        key.as_ref().map_or(Ok(()), |given| Err(given.field.unwanted(why)))
    }
}

/// A table whose keys the user chooses, in the order in which they were written.
pub struct Named<T>(pub Vec<(Name, T)>);

by_hand!(
    Named<T>,
    |field| field
        .entries()?
        .into_iter()
        .map(|(name, entry)| Ok((name, entry.read()?)))
        .collect::<Result<_>>()
        .map(Self),
    |generator| json_schema!({ "type": "object", "additionalProperties": generator.subschema_for::<T>() })
);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Named<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Vec<(Name, U)> {
        self.0.into_iter().map(|(name, value)| (name, convert(value))).collect()
    }
}

/// One number for each axis of the analysis. In 2D the third is zero.
pub struct Vector(pub Vec3);

by_hand!(Vector, |field| field.vector(field.dim).map(Self), |_| {
    json_schema!({ "type": "array", "items": { "type": "number" }, "minItems": 2, "maxItems": 3 })
});

/// A value, or the word `"none"`.
pub struct OrNone<T>(pub Option<T>);

by_hand!(
    OrNone<T>,
    |field| Ok(Self(if field.is("none") { None } else { Some(field.read()?) })),
    |generator| word_or::<T>(&["none"], generator)
);

/// The word that a deck uses for `value`.
pub fn word<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    choices.iter().find(|choice| choice.1 == value).expect("every choice has a word").0
}

/// Makes an enum a value of the deck through a list of its words. This suits an enum that results name too, or that
/// belongs to another module; any other derives the three traits.
macro_rules! words {
    ($type:ident, $choices:expr) => {
        $crate::deck::reader::by_hand!($type, |field| field.choice(&$choices), |_| {
            schemars::json_schema!({ "type": "string", "enum": $crate::deck::schema::one_of(&$choices) })
        });

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str($crate::deck::values::word(&$choices, *self))
            }
        }
    };
}
pub(super) use words;
