//! The sections of MSH 4.1.

use std::collections::{HashMap, HashSet};

use super::{Builder, Cursor, ElementType, Partitions};
use crate::error::Result;

#[derive(Default)]
pub struct Entities {
    /// By dimension and number.
    all: HashMap<(usize, i64), Entity>,
    /// The numbers of the entities that hold copies of the cells around a partition.
    ghosts: HashSet<i64>,
}

#[derive(Default)]
struct Entity {
    physicals: Vec<i64>,
    partitions: Vec<i64>,
}

fn list(cursor: &mut Cursor, what: &str) -> Result<Vec<i64>> {
    (0..cursor.count("the length of a list")?).map(|_| cursor.int(what)).collect()
}

impl Entities {
    pub fn read(&mut self, cursor: &mut Cursor, partitioned: Option<&mut Partitions>) -> Result<()> {
        let is_partitioned = partitioned.is_some();
        if let Some(partitions) = partitioned {
            partitions.count = cursor.size("the number of partitions")?;
            for _ in 0..cursor.count("the number of ghost entities")? {
                self.ghosts.insert(cursor.int("a ghost entity")?);
                cursor.int("a partition")?;
            }
        }
        let counts: Vec<usize> = (0..4).map(|_| cursor.count("a number of entities")).collect::<Result<_>>()?;
        for (dim, count) in counts.into_iter().enumerate() {
            for _ in 0..count {
                let tag = cursor.int("an entity number")?;
                let (mut parent_dim, mut partitions) = (dim, Vec::new());
                if is_partitioned {
                    parent_dim = cursor.dimension()?;
                    cursor.int("a parent entity")?;
                    partitions = list(cursor, "a partition")?;
                }
                for _ in 0..if dim == 0 { 3 } else { 6 } {
                    cursor.float("a coordinate")?;
                }
                let physicals = list(cursor, "a physical number")?;
                if dim > 0 {
                    list(cursor, "a bounding entity")?;
                }
                // A cut between partitions repeats the numbers of the body that it runs through.
                let physicals = if parent_dim == dim { physicals } else { Vec::new() };
                self.all.insert((dim, tag), Entity { physicals, partitions });
            }
        }
        Ok(())
    }
}

/// Returns the number of blocks.
fn header(cursor: &mut Cursor, what: &str) -> Result<usize> {
    let blocks = cursor.count("the number of blocks")?;
    cursor.count(what)?;
    cursor.size("the lowest number")?;
    cursor.size("the highest number")?;
    Ok(blocks)
}

pub fn read_nodes(cursor: &mut Cursor, builder: &mut Builder) -> Result<()> {
    for _ in 0..header(cursor, "the number of nodes")? {
        let dim = cursor.dimension()?;
        cursor.int("an entity number")?;
        let parameters = if cursor.int("0 or 1")? == 0 { 0 } else { dim };
        let count = cursor.count("the size of a block")?;
        for _ in 0..count {
            builder.add_tag(cursor.size("a node number")?).map_err(|message| cursor.error(message))?;
        }
        let parts = cursor.records(count, |cursor, points: &mut Vec<_>| {
            points.push(cursor.point()?);
            (0..parameters).try_for_each(|_| cursor.float("a parametric coordinate").map(|_| ()))
        })?;
        builder.points.extend(parts.into_iter().flatten());
    }
    Ok(())
}

pub fn read_elements(
    cursor: &mut Cursor,
    builder: &mut Builder,
    entities: &Entities,
    partitions: &mut Partitions,
) -> Result<()> {
    for _ in 0..header(cursor, "the number of elements")? {
        let key = (cursor.dimension()?, cursor.int("an entity number")?);
        let entity = entities.all.get(&key);
        let physicals = entity.map_or(&[][..], |entity| &entity.physicals);
        let kind = ElementType::read(cursor)?;
        let count = cursor.count("the size of a block")?;
        let parts = cursor.records(count, |cursor, (tags, nodes): &mut (Vec<_>, Vec<_>)| {
            let tag = cursor.size("an element number")?;
            tags.push(tag);
            kind.read_nodes(cursor, builder, tag, nodes)
        })?;
        match entity.map(|entity| &entity.partitions[..]) {
            // A ghost entity has no dimension in the file, so a line may have its number.
            None if entities.ghosts.contains(&key.1) => continue,
            Some(&[partition]) => partitions.add(partition),
            _ => {}
        }
        for (&tag, nodes) in parts.iter().flat_map(|(tags, nodes)| tags.iter().zip(nodes.chunks_exact(kind.0.nodes())))
        {
            let cell = builder.add_cell(tag, kind.0, nodes, false).map_err(|message| cursor.error(message))?;
            // The sign of a physical number only records a winding.
            for physical in physicals.iter().filter(|&&physical| physical != 0) {
                builder.add_member((kind.0.dim(), physical.unsigned_abs()), cell);
            }
        }
    }
    Ok(())
}
