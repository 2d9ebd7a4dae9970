//! Chooses the reader for a mesh file.

use std::path::Path;

use super::limits::read_file;
use super::{Mesh, abaqus, gmsh};
use crate::error::{Error, Result};
use crate::text;

impl Mesh {
    /// Reads a file, and turns its cells the right way out.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &read_file(path)?)
    }

    /// Parses the contents of a mesh file. `name` is the file's path, which any includes start from.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let is_abaqus = name.to_lowercase().ends_with(".inp");
        if !is_abaqus && gmsh::is_plain(bytes) {
            return gmsh::read(name, bytes);
        }
        let text = text::decode(bytes);
        Error::refuse_nulls(name, &text)?;
        if is_abaqus || text.trim_ascii_start().starts_with('*') {
            return abaqus::read(name, text);
        }
        gmsh::read(name, text.as_bytes())
    }
}
