//! HDF5 files, written so that the library never meets a full disk. It does not always survive one.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use hdf5::file::FileSpaceStrategy;
use hdf5::file::LibraryVersion::V110;
use hdf5::{Dataset, File, FileBuilder, H5Type, Result};
use ndarray::{ArrayView1, ArrayView2, IxDyn};
use rustix::io::Errno;

use super::funnel::Destination;

/// The first bytes of an HDF5 file, unless it has a user block.
pub const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";
/// An upper bound on the bytes of headers, heaps and B-tree nodes that one new object or one write can add.
const OVERHEAD: u64 = 1 << 15;

/// Returns the options for every file.
///
/// There is no lock, so a viewer and a run never shut each other out. The oldest superblock has no mark of being
/// open, which a kill would leave set. With no buffers for data, a write fails where it is made, and not when its array
/// is closed.
fn options() -> FileBuilder {
    hdf5::silence_errors(true);
    let mut options = File::with_options();
    options.with_fapl(|access| access.file_locking(false).libver_earliest().chunk_cache(1, 0, 1.0).sieve_buf_size(0));
    options
}

pub fn open(path: &Path) -> Result<File> {
    options().open(path)
}

pub fn read_text(file: &File, name: &str) -> Result<String> {
    Ok(file.dataset(name)?.read_scalar::<hdf5::types::VarLenUnicode>()?.to_string())
}

/// Returns the system's own words for a fault, which HDF5 buries in a long trace.
pub fn plainly(cause: &hdf5::Error) -> String {
    let cause = cause.to_string();
    cause.split_once("error message = '").and_then(|(_, rest)| rest.split('\'').next()).unwrap_or(&cause).into()
}

/// Returns the shape of so many rows of `width` values, or of single values where that is `None`.
pub fn shape(rows: usize, width: Option<usize>) -> Vec<usize> {
    [rows].into_iter().chain(width).collect()
}

/// Writes such rows, from the `first` on.
pub fn write_rows<T: H5Type>(dataset: &Dataset, width: Option<usize>, first: usize, values: &[T]) -> Result<()> {
    let rows = first..first + values.len() / width.unwrap_or(1);
    match width {
        Some(width) => {
            dataset.write_slice(ArrayView2::from_shape((rows.len(), width), values).expect("whole rows"), (rows, ..))
        }
        None => dataset.write_slice(ArrayView1::from(values), rows),
    }
}

/// Reads some rows of an array of either kind.
pub fn read_rows<T: H5Type>(dataset: &Dataset, rows: Range<usize>) -> Result<Vec<T>> {
    let part =
        if dataset.ndim() > 1 { dataset.read_slice::<T, _, IxDyn>((rows, ..)) } else { dataset.read_slice(rows) };
    Ok(part?.into_raw_vec_and_offset().0)
}

/// Lengthens a file of `from` bytes to `to`, with the disk that they need.
fn allocate(file: &fs::File, from: u64, to: u64) -> io::Result<()> {
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), from, to - from) {
        Ok(()) => Ok(()),
        Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(full.into()),
        // A file system that cannot reserve is asked how much is free. Some of them do not know.
        Err(_) => match rustix::fs::fstatvfs(file) {
            Ok(disk) if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < to - from + OVERHEAD => {
                Err(Errno::NOSPC.into())
            }
            _ => file.set_len(to),
        },
    }
}

fn system(cause: io::Error) -> hdf5::Error {
    cause.to_string().into()
}

/// A file that is being written. Room for each write is claimed from the disk first.
pub struct Sink {
    file: File,
    /// The same file, as the system sees it.
    disk: fs::File,
    /// The bytes that the disk has set aside.
    claimed: u64,
    /// Whether every write so far is known to have succeeded.
    is_sound: bool,
}

impl Sink {
    /// Creates a file that is written once. Its first `user_block` bytes are left to the caller.
    pub fn create(path: &Path, user_block: u64) -> Result<Self> {
        Self::start(path, || options().with_fcpl(|creation| creation.userblock(user_block)).create(path))
    }

    /// Creates a file whose arrays grow, and keep their earlier rows wherever a kill cuts a flush short.
    ///
    /// HDF5 1.10 lists an array's chunks in an index that moves no entry, where the older B-tree splits its nodes. The
    /// superblock of 1.10 has the mark of being open, so that layout is asked for only once the file exists. With pages,
    /// no small block of metadata lies across two of the system's, between which a kill could tear it.
    pub fn create_growing(path: &Path) -> Result<Self> {
        let pages = FileSpaceStrategy::FreeSpaceManager { paged: true, persist: false, threshold: 1 };
        Self::start(path, || {
            options().with_fcpl(|creation| creation.file_space_strategy(pages)).create(path)?.close()?;
            options().with_fapl(|access| access.libver_bounds(V110, V110)).open_rw(path)
        })
    }

    fn start(path: &Path, create: impl FnOnce() -> Result<File>) -> Result<Self> {
        // Creating the file empties it, so the first claim only shows that there is room to start.
        let disk = fs::File::create(path).map_err(system)?;
        allocate(&disk, 0, 4 * OVERHEAD).map_err(system)?;
        let mut sink = Self { file: create()?, disk, claimed: 0, is_sound: false };
        allocate(&sink.disk, 0, 2 * OVERHEAD).map_err(system)?;
        sink.claimed = 2 * OVERHEAD;
        Ok(sink)
    }

    /// Claims room for `bytes` more of data, and returns the file.
    pub fn with_room(&mut self, bytes: usize) -> Result<&File> {
        let needed = self.file.size() + bytes as u64 + OVERHEAD;
        if needed > self.claimed {
            // A little more spares the next small writes a call of the system.
            if let Err(cause) = allocate(&self.disk, self.claimed, needed + OVERHEAD) {
                self.is_sound = self.disk.set_len(self.claimed).is_ok();
                return Err(system(cause));
            }
            self.claimed = needed + OVERHEAD;
        }
        self.is_sound = false;
        Ok(&self.file)
    }

    /// Returns the file, for a change that adds nothing to it.
    pub fn in_place(&mut self) -> &File {
        self.is_sound = false;
        &self.file
    }

    /// Whether the library's state is whole. After an error, it is so only if a claim of room was what failed.
    pub fn is_sound(&self) -> bool {
        self.is_sound
    }

    pub fn write_text(&mut self, name: &str, text: &str) -> Result<()> {
        let file = self.with_room(text.len())?;
        let text: hdf5::types::VarLenUnicode = text.replace('\0', "").parse().expect("no nul is left");
        file.new_dataset::<hdf5::types::VarLenUnicode>().create(name)?.write_scalar(&text)
    }

    /// Writes everything out, and gives back the room that was not used.
    pub fn flush(&mut self) -> Result<()> {
        self.in_place().flush()?;
        let size = self.file.size();
        if self.disk.metadata().map_err(system)?.len() > size && size > 0 {
            self.disk.set_len(size).map_err(system)?;
        }
        (self.claimed, self.is_sound) = (size, true);
        Ok(())
    }
}

/// Each array of a plain sink is made at its full size, and written once.
impl Destination for Sink {
    fn begin<T: H5Type>(&mut self, name: &str, width: Option<usize>, rows: usize) -> Result<()> {
        let file = self.with_room(rows * width.unwrap_or(1) * size_of::<T>())?;
        file.new_dataset::<T>().shape(shape(rows, width)).create(name).map(drop)
    }

    fn put<T: H5Type + Pod + Sync>(
        &mut self,
        name: &str,
        width: Option<usize>,
        first: usize,
        piece: &[T],
    ) -> Result<()> {
        write_rows(&self.in_place().dataset(name)?, width, first, piece)
    }
}

impl Drop for Sink {
    /// After a failed write the file is never closed. That would record a length that it never reached, or crash.
    fn drop(&mut self) {
        if !self.is_sound {
            std::mem::forget(self.file.clone());
        }
    }
}
