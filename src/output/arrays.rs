//! HDF5 arrays that grow by rows, each with a checksum of its values.

use std::collections::BTreeMap;

use bytemuck::Pod;
use hdf5::dataset::FillTime;
use hdf5::{Dataset, Extent, File, H5Type, Result};
use xxhash_rust::xxh3::Xxh3Default;

use super::funnel::Destination;
use super::hdf::{Sink, read_rows, shape, write_rows};

/// The fewest and the most rows in a chunk.
const CHUNK_ROWS: [usize; 2] = [64, 1 << 15];
/// The file pads a large chunk to whole pages. A multiple of this many rows needs no padding.
const PAGE_ROWS: usize = 512;
/// An upper bound on the bytes that a chunk takes in padding and in the index.
const SLACK_BYTES: usize = 4096 + 128;
/// The number of chunks that are copied at a time.
const COPY_CHUNKS: usize = 32;
/// The most values in a row, which are those of a symmetric tensor.
const MAX_WIDTH: usize = 6;
/// From this many bytes on, another thread sums the values while they are written.
const SUMMED_APART: usize = 1 << 18;

struct Array {
    dataset: Dataset,
    rows: usize,
    chunk_rows: usize,
    checksum: Xxh3Default,
}

pub struct Arrays {
    arrays: BTreeMap<String, Array>,
    pub sink: Sink,
}

impl Arrays {
    pub fn new(sink: Sink) -> Self {
        Self { arrays: BTreeMap::new(), sink }
    }

    /// Makes an empty array of rows of `width` values, or of single values where it is `None`.
    pub fn create<T: H5Type>(&mut self, name: &str, width: Option<usize>, chunk_rows: usize) -> Result<()> {
        let chunk_rows =
            if chunk_rows > CHUNK_ROWS[0] { chunk_rows.next_multiple_of(PAGE_ROWS) } else { CHUNK_ROWS[0] };
        let extents: Vec<Extent> = [Extent::resizable(0)].into_iter().chain(width.map(Extent::fixed)).collect();
        let builder = self.sink.with_room(0)?.new_dataset::<T>().chunk(shape(chunk_rows, width));
        let dataset = builder.fill_time(FillTime::Never).obj_track_times(false).shape(extents).create(name)?;
        self.arrays.insert(name.into(), Array { dataset, rows: 0, chunk_rows, checksum: Xxh3Default::new() });
        Ok(())
    }

    /// Adds rows of `width` values, or single values where it is `None`. Returns the first new row.
    pub fn append<T: H5Type + Pod + Sync>(&mut self, name: &str, width: Option<usize>, values: &[T]) -> Result<usize> {
        let rows = values.len() / width.unwrap_or(1);
        self.begin::<T>(name, width, rows)?;
        let Array { dataset, rows: written, chunk_rows, checksum } = self.arrays.get_mut(name).expect("made above");
        let chunk_bytes = *chunk_rows * width.unwrap_or(1) * size_of::<T>() + SLACK_BYTES;
        self.sink.with_room(rows.div_ceil(*chunk_rows) * chunk_bytes)?;
        let (first, bytes) = (*written, bytemuck::cast_slice(values));
        dataset.resize(shape(first + rows, width))?;
        *written += rows;
        rayon::in_place_scope(|scope| {
            if bytes.len() < SUMMED_APART {
                checksum.update(bytes);
            } else {
                scope.spawn(|_| checksum.update(bytes));
            }
            write_rows(dataset, width, first, values)
        })?;
        Ok(first)
    }

    /// Returns the number of rows in an array, which has none if it is not there.
    pub fn rows(&self, name: &str) -> usize {
        self.arrays.get(name).map_or(0, |array| array.rows)
    }

    /// Returns the number of rows in each array.
    pub fn lengths(&self) -> BTreeMap<String, usize> {
        self.arrays.iter().map(|(name, array)| (name.clone(), array.rows)).collect()
    }

    pub fn checksums(&self) -> BTreeMap<String, u64> {
        self.arrays.iter().map(|(name, array)| (name.clone(), array.checksum.digest())).collect()
    }

    /// Drops the rows beyond `lengths`. Nothing may be appended after that.
    pub fn cut_back(&mut self, lengths: &BTreeMap<String, usize>) -> Result<()> {
        self.sink.in_place();
        for (name, array) in &self.arrays {
            let mut shape = array.dataset.shape();
            shape[0] = lengths.get(name).copied().unwrap_or(0);
            array.dataset.resize(shape)?;
        }
        self.sink.flush()
    }

    /// Appends the first `rows` of another file's array, which may be damaged.
    pub fn copy(&mut self, from: &File, name: &str, rows: usize) -> std::result::Result<(), CopyError> {
        let source = from.dataset(name).map_err(CopyError::Reading)?;
        let (kind, shape) = (source.dtype().map_err(CopyError::Reading)?, source.shape());
        let unlike = || CopyError::Reading(format!("`{name}` has the wrong type or shape").into());
        let width = match shape[..] {
            [length] if length >= rows => None,
            [length, width @ 1..=MAX_WIDTH] if length >= rows => Some(width),
            _ => return Err(unlike()),
        };
        // The library trusts a damaged description of a type or a chunk, so only our own are read.
        let is_ours = |chunk: &Vec<usize>| {
            chunk.get(1..) == Some(&shape[1..]) && (CHUNK_ROWS[0]..=CHUNK_ROWS[1]).contains(&chunk[0])
        };
        let rows = [rows, source.chunk().filter(is_ours).ok_or_else(unlike)?[0]];
        let is = |own: Result<hdf5::Datatype>| own.is_ok_and(|own| own == kind);
        if is(hdf5::Datatype::from_type::<f64>()) {
            self.copy_as::<f64>(&source, name, width, rows)
        } else if is(hdf5::Datatype::from_type::<i64>()) {
            self.copy_as::<i64>(&source, name, width, rows)
        } else if is(hdf5::Datatype::from_type::<u8>()) {
            self.copy_as::<u8>(&source, name, width, rows)
        } else {
            Err(unlike())
        }
    }

    fn copy_as<T: H5Type + Pod + Sync>(
        &mut self,
        source: &Dataset,
        name: &str,
        width: Option<usize>,
        [rows, chunk_rows]: [usize; 2],
    ) -> std::result::Result<(), CopyError> {
        if !self.arrays.contains_key(name) {
            self.create::<T>(name, width, chunk_rows).map_err(CopyError::Writing)?;
        }
        for first in (0..rows).step_by(COPY_CHUNKS * chunk_rows) {
            let range = first..rows.min(first + COPY_CHUNKS * chunk_rows);
            let part: Vec<T> = read_rows(source, range).map_err(CopyError::Reading)?;
            self.append(name, width, &part).map_err(CopyError::Writing)?;
        }
        Ok(())
    }
}

/// The arrays of the results file grow by the rows of each step.
impl Destination for Arrays {
    fn begin<T: H5Type>(&mut self, name: &str, width: Option<usize>, rows: usize) -> Result<()> {
        if self.arrays.contains_key(name) {
            return Ok(());
        }
        // Chunks that divide a step evenly leave little of the last one empty.
        self.create::<T>(name, width, rows.div_ceil(rows.div_ceil(CHUNK_ROWS[1]).max(1)))
    }

    fn put<T: H5Type + Pod + Sync>(&mut self, name: &str, width: Option<usize>, _: usize, piece: &[T]) -> Result<()> {
        self.append(name, width, piece).map(drop)
    }
}

/// The failure of a copy, by the side on which it happened.
pub enum CopyError {
    Reading(hdf5::Error),
    Writing(hdf5::Error),
}
