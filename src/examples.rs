//! The decks of `inputs/` and their meshes, as the program carries them.

use std::path::Path;

use crate::deck::{Deck, MeshSource};
use crate::error::{Error, Result};

include!(concat!(env!("OUT_DIR"), "/examples.rs"));

const MESH_FOLDER: &str = "../meshes/";

pub struct Example {
    pub name: &'static str,
    /// With its mesh, if it has a file, named as in the same folder.
    pub text: String,
    pub mesh: Option<(&'static str, &'static [u8])>,
}

impl Example {
    pub fn all() -> impl Iterator<Item = Self> {
        INPUTS.iter().map(|(file, bytes)| {
            let text = String::from_utf8_lossy(bytes);
            let mesh = MESHES.iter().find(|(mesh, _)| text.contains(&format!("\"{MESH_FOLDER}{mesh}\""))).copied();
            Self { name: file.trim_end_matches(".toml"), text: text.replace(MESH_FOLDER, ""), mesh }
        })
    }

    pub fn named(name: &str) -> Result<Self> {
        let unknown = || {
            Error::input(format!("there is no example `{name}`"))
                .suggest(name, &Self::all().map(|example| example.name).collect::<Vec<_>>())
        };
        Self::all().find(|example| example.name == name.trim_end_matches(".toml")).ok_or_else(unknown)
    }

    pub fn deck(&self, settings: &[String]) -> Result<Deck> {
        let mut deck = Deck::parse(Path::new(&format!("{}.toml", self.name)), self.text.clone(), settings)?;
        if let (MeshSource::File(path), Some((name, bytes))) = (&deck.mesh.source, self.mesh)
            && path == Path::new(name)
        {
            deck.mesh.source = MeshSource::BuiltIn(name, bytes);
        }
        Ok(deck)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damage, edits, seeded};
    use crate::text;

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn a_damaged_deck_is_read_or_refused_without_a_panic(example in 0..INPUTS.len(), edits in edits()) {
            let damaged = text::decode(&damage(INPUTS[example].1, &edits));
            if let Err(error) = Deck::parse(Path::new("a.toml"), damaged, &[]) {
                prop_assert!(error.to_string().starts_with("a.toml:"), "{error}");
            }
        }
    }
}
