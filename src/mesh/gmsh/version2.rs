//! The sections of MSH 2.2.

use super::partitions::Partitions;
use super::scanner::Scanner;
use super::types::ElementType;
use crate::error::Result;
use crate::mesh::builder::Builder;

/// Reads a section's count, which is a line of text even in a binary file.
fn header(scanner: &mut Scanner, what: &str) -> Result<usize> {
    let count = scanner.text(what)?;
    scanner.end_line();
    scanner.bounded(count, what)
}

pub fn read_nodes(scanner: &mut Scanner, builder: &mut Builder, parametric: bool) -> Result<()> {
    for _ in 0..header(scanner, "the number of nodes")? {
        builder.add_tag(scanner.size("a node number")?).map_err(|message| scanner.error(message))?;
        builder.points.push(scanner.point()?);
        if parametric {
            let dim = scanner.dimension()?;
            scanner.int("an entity number")?;
            for _ in 0..dim % 3 {
                scanner.float("a parametric coordinate")?;
            }
        }
    }
    Ok(())
}

pub fn read_elements(scanner: &mut Scanner, builder: &mut Builder, partitions: &mut Partitions) -> Result<()> {
    let mut left = header(scanner, "the number of elements")?;
    while left > 0 {
        if scanner.binary.is_some() {
            let kind = ElementType::read(scanner)?;
            let (count, labels) = (scanner.count("the size of a block")?, scanner.count("the number of tags")?);
            left =
                left.checked_sub(count).ok_or_else(|| scanner.error("a block holds more elements than the section"))?;
            for _ in 0..count {
                let tag = scanner.size("an element number")?;
                read_element(scanner, builder, partitions, tag, kind, labels)?;
            }
        } else {
            let tag = scanner.size("an element number")?;
            let (kind, labels) = (ElementType::read(scanner)?, scanner.count("the number of tags")?);
            read_element(scanner, builder, partitions, tag, kind, labels)?;
            left -= 1;
        }
    }
    Ok(())
}

fn read_element(
    scanner: &mut Scanner,
    builder: &mut Builder,
    partitions: &mut Partitions,
    tag: u64,
    kind: ElementType,
    labels: usize,
) -> Result<()> {
    let labels: Vec<i64> = (0..labels).map(|_| scanner.int("a tag")).collect::<Result<_>>()?;
    let physical = labels.first().map_or(0, |physical| physical.unsigned_abs());
    let mut nodes = Vec::new();
    kind.read_nodes(scanner, builder, tag, &mut nodes)?;
    // After the group and the entity come the element's partitions, negative where it is only a ghost.
    if let [_, _, count @ 1..=i64::MAX, ref listed @ ..] = labels[..]
        && count as usize == listed.len()
    {
        listed.iter().for_each(|&partition| partitions.add(partition));
        if listed.iter().all(|&partition| partition < 0) {
            return Ok(());
        }
    }
    // This format writes a cell once for every group that it is in.
    let cell = builder.add_cell(tag, kind.0, &nodes, true).map_err(|message| scanner.error(message))?;
    if physical != 0 {
        builder.add_member((kind.0.dim(), physical), cell);
    }
    Ok(())
}
