//! The sections of MSH 4.1.

use std::collections::{HashMap, HashSet};

use super::partitions::Partitions;
use super::scanner::Scanner;
use super::types::ElementType;
use crate::error::Result;
use crate::mesh::builder::Builder;

/// The points, curves, surfaces and volumes of the geometry, through which elements belong to physical groups.
#[derive(Default)]
pub struct Entities {
    /// The entities, by dimension and number.
    all: HashMap<(usize, i64), Entity>,
    /// The numbers of the entities that hold copies of the cells around a partition.
    ghosts: HashSet<i64>,
}

#[derive(Default)]
struct Entity {
    physicals: Vec<i64>,
    partitions: Vec<i64>,
}

fn list(scanner: &mut Scanner, what: &str) -> Result<Vec<i64>> {
    (0..scanner.count("the length of a list")?).map(|_| scanner.int(what)).collect()
}

impl Entities {
    pub fn read(&mut self, scanner: &mut Scanner, partitioned: Option<&mut Partitions>) -> Result<()> {
        let is_partitioned = partitioned.is_some();
        if let Some(partitions) = partitioned {
            partitions.count = scanner.size("the number of partitions")?;
            for _ in 0..scanner.count("the number of ghost entities")? {
                self.ghosts.insert(scanner.int("a ghost entity")?);
                scanner.int("a partition")?;
            }
        }
        let counts: Vec<usize> = (0..4).map(|_| scanner.count("a number of entities")).collect::<Result<_>>()?;
        for (dim, count) in counts.into_iter().enumerate() {
            for _ in 0..count {
                let tag = scanner.int("an entity number")?;
                let (mut parent_dim, mut partitions) = (dim, Vec::new());
                if is_partitioned {
                    parent_dim = scanner.dimension()?;
                    scanner.int("a parent entity")?;
                    partitions = list(scanner, "a partition")?;
                }
                for _ in 0..if dim == 0 { 3 } else { 6 } {
                    scanner.float("a coordinate")?;
                }
                let physicals = list(scanner, "a physical number")?;
                if dim > 0 {
                    list(scanner, "a bounding entity")?;
                }
                // A cut between partitions repeats the numbers of the body that it runs through.
                let physicals = if parent_dim == dim { physicals } else { Vec::new() };
                self.all.insert((dim, tag), Entity { physicals, partitions });
            }
        }
        Ok(())
    }
}

/// Reads a section's header, and returns its number of blocks.
fn header(scanner: &mut Scanner, what: &str) -> Result<usize> {
    let blocks = scanner.count("the number of blocks")?;
    scanner.count(what)?;
    scanner.size("the lowest number")?;
    scanner.size("the highest number")?;
    Ok(blocks)
}

pub fn read_nodes(scanner: &mut Scanner, builder: &mut Builder) -> Result<()> {
    for _ in 0..header(scanner, "the number of nodes")? {
        let dim = scanner.dimension()?;
        scanner.int("an entity number")?;
        let parameters = if scanner.int("0 or 1")? == 0 { 0 } else { dim };
        let count = scanner.count("the size of a block")?;
        for _ in 0..count {
            builder.add_tag(scanner.size("a node number")?).map_err(|message| scanner.error(message))?;
        }
        let parts = scanner.records(count, |scanner, points: &mut Vec<_>| {
            points.push(scanner.point()?);
            (0..parameters).try_for_each(|_| scanner.float("a parametric coordinate").map(|_| ()))
        })?;
        builder.points.extend(parts.into_iter().flatten());
    }
    Ok(())
}

pub fn read_elements(
    scanner: &mut Scanner,
    builder: &mut Builder,
    entities: &Entities,
    partitions: &mut Partitions,
) -> Result<()> {
    for _ in 0..header(scanner, "the number of elements")? {
        let key = (scanner.dimension()?, scanner.int("an entity number")?);
        let entity = entities.all.get(&key);
        let physicals = entity.map_or(&[][..], |entity| &entity.physicals);
        let kind = ElementType::read(scanner)?;
        let count = scanner.count("the size of a block")?;
        let parts = scanner.records(count, |scanner, (tags, nodes): &mut (Vec<_>, Vec<_>)| {
            let tag = scanner.size("an element number")?;
            tags.push(tag);
            kind.read_nodes(scanner, builder, tag, nodes)
        })?;
        match entity.map(|entity| &entity.partitions[..]) {
            // A ghost entity has no dimension in the file, so a line may have its number.
            None if entities.ghosts.contains(&key.1) => continue,
            Some(&[partition]) => partitions.add(partition),
            _ => {}
        }
        for (&tag, nodes) in parts.iter().flat_map(|(tags, nodes)| tags.iter().zip(nodes.chunks_exact(kind.0.nodes())))
        {
            let cell = builder.add_cell(tag, kind.0, nodes, false).map_err(|message| scanner.error(message))?;
            // The sign of a physical number only records a winding.
            for physical in physicals.iter().filter(|&&physical| physical != 0) {
                builder.add_member((kind.0.dim(), physical.unsigned_abs()), cell);
            }
        }
    }
    Ok(())
}
