//! Finds out whether a partitioned file holds the whole mesh.

use std::collections::BTreeSet;

#[derive(Default)]
pub struct Partitions {
    /// The number of partitions that the whole mesh is known to have.
    pub count: u64,
    present: BTreeSet<u64>,
}

impl Partitions {
    /// Notes the partition of an element, which is negative if the element is only a ghost there.
    pub fn add(&mut self, partition: i64) {
        self.count = self.count.max(partition.unsigned_abs());
        if partition > 0 {
            self.present.insert(partition as u64);
        }
    }

    /// Returns a warning if the file holds only one of several partitions. Gmsh writes either all to one file, or each
    /// to its own.
    pub fn warning(&self, name: &str) -> Option<String> {
        let only = self.present.first().filter(|_| self.present.len() == 1 && self.count > 1)?;
        Some(format!(
            "{name}: the file holds only partition {only} of its mesh; \
             for the whole, save it with `Mesh.PartitionSplitMeshFiles = 0`"
        ))
    }
}
