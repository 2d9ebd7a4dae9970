//! The sections of MSH 2.2.

use super::{Builder, Cursor, ElementType, Partitions};
use crate::error::Result;

/// A section's count is a line of text even in a binary file.
fn header(cursor: &mut Cursor, what: &str) -> Result<usize> {
    let count = cursor.text(what)?;
    cursor.end_line();
    cursor.bounded(count, what)
}

pub fn read_nodes(cursor: &mut Cursor, builder: &mut Builder, parametric: bool) -> Result<()> {
    for _ in 0..header(cursor, "the number of nodes")? {
        builder.add_tag(cursor.size("a node number")?).map_err(|message| cursor.error(message))?;
        builder.points.push(cursor.point()?);
        if parametric {
            let dim = cursor.dimension()?;
            cursor.int("an entity number")?;
            for _ in 0..dim % 3 {
                cursor.float("a parametric coordinate")?;
            }
        }
    }
    Ok(())
}

pub fn read_elements(cursor: &mut Cursor, builder: &mut Builder, partitions: &mut Partitions) -> Result<()> {
    let mut left = header(cursor, "the number of elements")?;
    while left > 0 {
        if cursor.binary.is_some() {
            let kind = ElementType::read(cursor)?;
            let (count, labels) = (cursor.count("the size of a block")?, cursor.count("the number of tags")?);
            left =
                left.checked_sub(count).ok_or_else(|| cursor.error("a block holds more elements than the section"))?;
            for _ in 0..count {
                let tag = cursor.size("an element number")?;
                read_element(cursor, builder, partitions, tag, kind, labels)?;
            }
        } else {
            let tag = cursor.size("an element number")?;
            let (kind, labels) = (ElementType::read(cursor)?, cursor.count("the number of tags")?);
            read_element(cursor, builder, partitions, tag, kind, labels)?;
            left -= 1;
        }
    }
    Ok(())
}

fn read_element(
    cursor: &mut Cursor,
    builder: &mut Builder,
    partitions: &mut Partitions,
    tag: u64,
    kind: ElementType,
    labels: usize,
) -> Result<()> {
    let labels: Vec<i64> = (0..labels).map(|_| cursor.int("a tag")).collect::<Result<_>>()?;
    let physical = labels.first().map_or(0, |physical| physical.unsigned_abs());
    let mut nodes = Vec::new();
    kind.read_nodes(cursor, builder, tag, &mut nodes)?;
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
    let cell = builder.add_cell(tag, kind.0, &nodes, true).map_err(|message| cursor.error(message))?;
    if physical != 0 {
        builder.add_member((kind.0.dim(), physical), cell);
    }
    Ok(())
}
