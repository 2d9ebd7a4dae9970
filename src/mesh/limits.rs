//! Limits on the size of mesh files and meshes.

use std::path::Path;

use crate::error::{Error, Result};
use crate::machine;
use crate::ranks::Ranks;

/// The most nodes that the cells of one rank may list. It keeps every matrix entry within 32-bit indices.
pub const MAX_CONNECTIVITY: usize = 200_000_000;
/// The most nodes that the cells of all ranks may list. It keeps the numbers of nodes and cells within 32 bits.
const MAX_WHOLE: f64 = 8e9;

pub const MAX_FILE_BYTES: u64 = 4 << 30;

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::input(format!("cannot read the mesh {}: {cause}", path.display()))
            .remedy("check the path; in a deck it is relative to the deck's folder")
    };
    let file = path.metadata().map_err(|cause| unreadable(&cause))?;
    if !file.is_file() {
        return Err(unreadable(&"it is not a plain file"));
    }
    if file.len() > MAX_FILE_BYTES {
        return Err(unreadable(&format!("it is over the limit of {} GiB", MAX_FILE_BYTES >> 30))
            .remedy("save a coarser mesh, and use `mesh.refine`"));
    }
    machine::check_memory("host", 3.0 * file.len() as f64, machine::free_memory())?;
    std::fs::read(path).map_err(|cause| unreadable(&cause))
}

/// Refuses a mesh whose cells would list `connectivity` nodes in all, if that is past the limit.
pub fn check_size(connectivity: f64) -> Result<()> {
    if connectivity <= MAX_CONNECTIVITY as f64 {
        return Ok(());
    }
    Err(Error::input(format!(
        "the mesh would be too large: cells times nodes per cell is {connectivity:.2e}, and the limit is {:.0e}",
        MAX_CONNECTIVITY as f64
    ))
    .remedy("use fewer cells or fewer refinements, or more ranks"))
}

/// Refuses a mesh whose cells would list `connectivity` nodes in all, if these `ranks` have no room for it.
pub fn check_shares(connectivity: f64, ranks: Ranks) -> Result<()> {
    check_room(connectivity / ranks.size() as f64)?;
    if connectivity <= MAX_WHOLE {
        return Ok(());
    }
    Err(Error::input(format!(
        "the mesh would be too large: cells times nodes per cell is {connectivity:.2e}, and the limit on any number of ranks is {MAX_WHOLE:.0e}"
    ))
    .remedy("use fewer cells or fewer refinements"))
}

/// Refuses a mesh that fails [`check_size`], or that could not even be set up in the memory that is free.
pub fn check_room(connectivity: f64) -> Result<()> {
    const BYTES_PER_LISTED_NODE: f64 = 80.0;
    check_size(connectivity)?;
    machine::check_memory("host", BYTES_PER_LISTED_NODE * connectivity, machine::free_memory())
}
