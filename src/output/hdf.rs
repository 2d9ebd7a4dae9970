//! HDF5 files of arrays that grow by rows.

use std::collections::BTreeMap;
use std::path::Path;

use hdf5::dataset::FillTime;
use hdf5::{Dataset, Extent, File, H5Type, OpenMode, Result};
use ndarray::{ArrayView1, ArrayView2, IxDyn};

/// The bounds of a chunk, in rows. Large chunks bypass the library's cache.
const CHUNK_ROWS: [usize; 2] = [64, 1 << 15];
const COPY_ROWS: usize = 1 << 20;

/// Opens with no lock, so that a viewer and a run never shut each other out, and in the oldest
/// layout, which stays readable if the process is killed.
pub fn open(path: &Path, mode: OpenMode) -> Result<File> {
    hdf5::silence_errors(true);
    File::with_options()
        .with_fapl(|access| access.file_locking(false).libver_earliest().chunk_cache(1, 0, 1.0))
        .open_as(path, mode)
}

pub fn write_text(file: &File, name: &str, text: &str) -> Result<()> {
    let text: hdf5::types::VarLenUnicode = text.replace('\0', "").parse().expect("no nul is left");
    file.new_dataset::<hdf5::types::VarLenUnicode>().create(name)?.write_scalar(&text)
}

pub fn read_text(file: &File, name: &str) -> Result<String> {
    Ok(file.dataset(name)?.read_scalar::<hdf5::types::VarLenUnicode>()?.to_string())
}

pub struct Arrays {
    pub file: File,
    datasets: BTreeMap<String, Dataset>,
}

impl Arrays {
    pub fn new(file: File) -> Self {
        Self { file, datasets: BTreeMap::new() }
    }

    /// Adds rows of `width` values, or single values where it is `None`. Returns the first new row.
    pub fn append<T: H5Type>(&mut self, name: &str, width: Option<usize>, values: &[T]) -> Result<usize> {
        let rows = values.len() / width.unwrap_or(1);
        let shape = |rows: usize| -> Vec<usize> { [rows].into_iter().chain(width).collect() };
        if !self.datasets.contains_key(name) {
            let extents: Vec<Extent> = [Extent::resizable(0)].into_iter().chain(width.map(Extent::fixed)).collect();
            let builder = self
                .file
                .new_dataset::<T>()
                .chunk(shape(rows.clamp(CHUNK_ROWS[0], CHUNK_ROWS[1])))
                .fill_time(FillTime::Never);
            self.datasets.insert(name.into(), builder.obj_track_times(false).shape(extents).create(name)?);
        }
        let dataset = &self.datasets[name];
        let first = dataset.shape()[0];
        dataset.resize(shape(first + rows))?;
        match width {
            Some(width) => dataset.write_slice(
                ArrayView2::from_shape((rows, width), values).expect("whole rows"),
                (first..first + rows, ..),
            )?,
            None => dataset.write_slice(ArrayView1::from(values), first..first + rows)?,
        }
        Ok(first)
    }

    /// The size of one chunk of every array together.
    pub fn chunk_bytes(&self) -> usize {
        8 * self
            .datasets
            .values()
            .filter_map(Dataset::chunk)
            .map(|chunk| chunk.iter().product::<usize>())
            .sum::<usize>()
    }

    /// How many rows each array has.
    pub fn lengths(&self) -> BTreeMap<String, usize> {
        self.datasets.iter().map(|(name, dataset)| (name.clone(), dataset.shape()[0])).collect()
    }

    /// Appends the first `rows` of another file's array.
    pub fn copy(&mut self, from: &File, name: &str, rows: usize) -> Result<()> {
        let source = from.dataset(name)?;
        let kind = source.dtype()?;
        if kind.is::<f64>() {
            self.copy_as::<f64>(&source, name, rows)
        } else if kind.is::<u8>() {
            self.copy_as::<u8>(&source, name, rows)
        } else {
            self.copy_as::<i64>(&source, name, rows)
        }
    }

    fn copy_as<T: H5Type>(&mut self, source: &Dataset, name: &str, rows: usize) -> Result<()> {
        let width = source.shape().get(1).copied();
        for first in (0..rows).step_by(COPY_ROWS) {
            let range = first..rows.min(first + COPY_ROWS);
            let part = if width.is_some() {
                source.read_slice::<T, _, IxDyn>((range, ..))?
            } else {
                source.read_slice(range)?
            };
            self.append(name, width, part.as_slice().expect("freshly read"))?;
        }
        Ok(())
    }
}
