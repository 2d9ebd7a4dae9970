//! A checkpoint that is open for reading, and the reasons to refuse one.

use hdf5::H5Type;

pub enum Refusal {
    /// The file is not as it was written, in this way.
    Damaged(String),
    /// This part of the model is not that of the file.
    Changed(String),
}

impl Refusal {
    pub fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub fn other_mesh() -> Self {
        Self::Changed("the mesh has changed".into())
    }
}

pub struct Source(pub hdf5::File);

impl Source {
    /// Reads an array that must have `len` numbers.
    pub fn array<T: H5Type>(&self, name: &str, len: usize) -> Result<Vec<T>, Refusal> {
        match self.0.dataset(name) {
            Ok(dataset) if dataset.size() == len => dataset.read_raw().map_err(Refusal::damaged),
            _ => Err(Refusal::damaged(format!("`{name}` is missing or has the wrong length"))),
        }
    }
}
