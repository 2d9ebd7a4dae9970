//! The checksum of a whole HDF5 file, in its user block. It is verified before the library parses anything.
//!
//! A file without one starts with HDF5's signature, and no likely damage gives a sealed file that start.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::hdf::SIGNATURE;

/// The size of the user block.
pub const BYTES: u64 = 512;
pub const HEADING: &str = "Slipline checkpoint\n";
/// The file is summed in parallel, in pieces of this many bytes.
const PIECE: u64 = 1 << 18;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Seal {
    Absent,
    Whole,
    Broken,
}

/// Returns the user block that the rest of the file calls for.
fn user_block(file: &File) -> io::Result<Vec<u8>> {
    let len = file.metadata()?.len();
    let sum = |buffer: &mut Vec<u8>, piece: u64| {
        let start = BYTES + piece * PIECE;
        buffer.resize(PIECE.min(len - start) as usize, 0);
        file.read_exact_at(buffer, start).map(|()| xxh3_64(buffer).to_le_bytes())
    };
    let pieces = (0..len.saturating_sub(BYTES).div_ceil(PIECE)).into_par_iter();
    let sums: Vec<[u8; 8]> = pieces.map_init(Vec::new, sum).collect::<io::Result<_>>()?;
    let mut block = format!("{HEADING}xxh3 {:016x}\n", xxh3_64(sums.as_flattened())).into_bytes();
    block.resize(BYTES as usize, 0);
    Ok(block)
}

/// Seals a file that has been closed.
pub fn apply(path: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    file.write_all_at(&user_block(&file)?, 0)
}

pub fn inspect(path: &Path) -> io::Result<Seal> {
    let (file, mut start) = (File::open(path)?, Vec::new());
    (&file).take(BYTES).read_to_end(&mut start)?;
    Ok(if start.starts_with(SIGNATURE) {
        Seal::Absent
    } else if start == user_block(&file)? {
        Seal::Whole
    } else {
        Seal::Broken
    })
}
