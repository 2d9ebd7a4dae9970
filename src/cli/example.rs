//! `slipline example`, which lists the built-in decks or writes one out.

use std::path::Path;

use super::print::{row, say, table};
use crate::error::{Error, Result};
use crate::examples::Example;

pub fn example(name: Option<&str>) -> Result<u8> {
    let Some(name) = name else {
        let rows = Example::all()
            .map(|example| Ok(row![example.name, example.deck(&[])?.title]))
            .collect::<Result<Vec<_>>>()?;
        return say(format!("{}\n\n`slipline example NAME` writes one into the current folder.", table(&rows)))
            .map(|()| 0);
    };
    let example = Example::named(name)?;
    let deck = format!("{}.toml", example.name);
    let files: Vec<(&str, &[u8])> =
        [(deck.as_str(), example.text.as_bytes())].into_iter().chain(example.mesh).collect();
    let differs = |(name, contents): &&(&str, &[u8])| {
        Path::new(name).exists() && std::fs::read(name).ok().as_deref() != Some(contents)
    };
    if let Some((name, _)) = files.iter().find(differs) {
        return Err(Error::input(format!("{name} is already here, and differs from the example"))
            .remedy("rename it, or use an empty folder"));
    }
    for (name, contents) in &files {
        std::fs::write(name, contents)
            .map_err(|cause| Error::writing(Path::new(name), cause).remedy("use a folder that you can write to"))?;
    }
    say(format!(
        "wrote {}; now: slipline run {deck}",
        files.iter().map(|file| file.0).collect::<Vec<_>>().join(" and ")
    ))
    .map(|()| 0)
}
