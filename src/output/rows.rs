//! A table on disk that grows by whole rows.

use std::fs::File;
use std::io::{Read, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::folder::{Draft, Folder};
use super::ledger::Mark;
use crate::error::Result;

/// The length and checksum of the start of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prefix {
    bytes: u64,
    xxh3: u64,
}

impl From<Prefix> for Mark {
    fn from(prefix: Prefix) -> Self {
        Mark::summed(prefix.bytes, prefix.xxh3)
    }
}

pub struct CsvFile<'a> {
    folder: &'a Folder,
    name: &'static str,
    file: File,
    bytes: u64,
    checksum: Xxh3Default,
    /// The table's temporary file, until it is published.
    draft: Option<Draft<'a>>,
}

impl<'a> CsvFile<'a> {
    /// Starts an empty table, which leaves any file of that name alone until it is published.
    pub fn draft(folder: &'a Folder, name: &'static str) -> Result<Self> {
        let draft = folder.draft(name);
        let file = File::options().create_new(true).append(true).open(&draft.path);
        let file = file.map_err(|cause| folder.fault(name, cause))?;
        Ok(Self { folder, name, file, bytes: 0, checksum: Xxh3Default::new(), draft: Some(draft) })
    }

    /// Starts a draft with a copy of the start of the folder's file. Returns `None` if that no longer matches `prefix`.
    pub fn carry_on(folder: &'a Folder, name: &'static str, prefix: Prefix) -> Result<Option<Self>> {
        let Ok(older) = File::open(folder.file(name)) else { return Ok(None) };
        let (mut older, mut rows, mut buffer) =
            (older.take(prefix.bytes), Self::draft(folder, name)?, vec![0; 1 << 16]);
        while let Ok(count @ 1..) = older.read(&mut buffer) {
            rows.append(&buffer[..count])?;
        }
        Ok((rows.so_far() == prefix).then_some(rows))
    }

    pub fn publish(mut self) -> Result<Self> {
        let mark = self.so_far().into();
        self.draft.take().map_or(Ok(()), |draft| draft.publish_as(mark)).map(|()| self)
    }

    pub fn so_far(&self) -> Prefix {
        Prefix { bytes: self.bytes, xxh3: self.checksum.digest() }
    }

    /// Adds all of `rows`, or none.
    pub fn append(&mut self, rows: &[u8]) -> Result<()> {
        let (bytes, mut checksum) = (self.bytes + rows.len() as u64, self.checksum.clone());
        checksum.update(rows);
        if self.draft.is_none() {
            self.folder.enter(self.name, [self.so_far().into(), Mark::summed(bytes, checksum.digest())])?;
        }
        if let Err(cause) = self.file.write_all(rows) {
            _ = self.file.set_len(self.bytes);
            return Err(self.folder.fault(self.name, cause));
        }
        (self.bytes, self.checksum) = (bytes, checksum);
        Ok(())
    }
}
