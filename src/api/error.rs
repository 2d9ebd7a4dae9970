//! The error of the public interface.

/// A bad deck or mesh, or a fault of the machine. It prints with its place and its remedy.
#[derive(Debug)]
pub struct Error(Box<crate::error::Error>);

impl Error {
    /// Whether the deck or the mesh is at fault, and not the machine.
    pub fn is_bad_input(&self) -> bool {
        self.0.fault == crate::error::Fault::Input
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0)?;
        self.0.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Error {}

pub fn public(error: crate::error::Error) -> Error {
    Error(Box::new(error))
}
