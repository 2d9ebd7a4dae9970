//! The one error type: who is at fault, where, and what to do about it.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::abridged;

pub type Result<T> = std::result::Result<T, Error>;

/// Text that a user wrote: a deck, or one `--set` argument.
#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A stretch of a [`Source`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Location {
    /// An input error that points here.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::input(message).at(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// The command line, the deck or the mesh is wrong.
    Input,
    /// The disk, the memory or the device has failed.
    Machine,
    /// The machine of one of several ranks has failed in a solve. The others cannot be told, so the job is aborted.
    Rank,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub fault: Fault,
    pub message: String,
    pub place: Option<Location>,
    pub remedy: Option<String>,
}

/// Shortens a message, since it may quote what the user wrote, which can be of any length.
fn readable(text: &str) -> String {
    const LONGEST_WORD: usize = 300;
    const LONGEST: usize = 1600;
    abridged(&text.split(' ').map(|word| abridged(word, LONGEST_WORD)).collect::<Vec<_>>().join(" "), LONGEST)
}

impl Error {
    pub fn input(message: impl Into<String>) -> Self {
        Self { fault: Fault::Input, message: readable(&message.into()), place: None, remedy: None }
    }

    pub fn machine(message: impl Into<String>) -> Self {
        Self { fault: Fault::Machine, ..Self::input(message) }
    }

    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::machine(format!("cannot write {}: {cause}", path.display()))
            .remedy("check that the folder is writable and the disk has room, or choose another with --output")
    }

    /// Refuses the text of the file `name` if it holds a null character, as no text does.
    pub fn refuse_nulls(name: impl Display, text: &str) -> Result<()> {
        let Some((before, _)) = text.split_once('\0') else { return Ok(()) };
        Err(Self::input(format!("{name}:{}: this is not text, since it holds a null byte", before.split('\n').count()))
            .remedy(
                "save it as UTF-8, or as UTF-16 with a byte-order mark; if it was text once, restore it from a copy",
            ))
    }

    /// Points at `place`, unless the error already points somewhere.
    pub fn at(mut self, place: &Location) -> Self {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(readable(&remedy.into()));
        self
    }

    /// Gives a remedy, unless the error has one.
    pub fn or_remedy(self, remedy: &str) -> Self {
        if self.remedy.is_some() { self } else { self.remedy(remedy) }
    }

    /// Offers the nearest of `known` to the mistaken `name`, and lists them.
    pub fn suggest<S: AsRef<str>>(self, name: &str, known: &[S]) -> Self {
        const LISTED: usize = 60;
        // Comparing two names takes the product of their lengths.
        const COMPARED: usize = 60;
        let name = abridged(name, COMPARED).to_lowercase();
        let known: Vec<String> = known.iter().map(|other| abridged(other.as_ref(), COMPARED)).collect();
        let likeness = |other: &str| {
            let other = other.to_lowercase();
            // The first measure misses two swapped letters in a short name.
            strsim::jaro_winkler(&name, &other).max(if strsim::osa_distance(&name, &other) == 1 { 0.8 } else { 0.0 })
        };
        let nearest = known.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
        let mut list = known[..known.len().min(LISTED)].join(", ");
        if known.len() > LISTED {
            list += &format!(" and {} more", known.len() - LISTED);
        }
        match nearest {
            Some((likeness, other)) if likeness > 0.7 => {
                self.remedy(format!("did you mean `{other}`? The choices are: {list}"))
            }
            Some(_) => self.remedy(format!("the choices are: {list}")),
            None => self,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { source, span }) = &self.place {
            let line = source.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
            write!(f, "{}:{line}: ", source.name)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
