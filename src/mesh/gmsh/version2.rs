//! The sections of MSH 2.2.

use super::{Builder, Cursor, ElementType};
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

pub fn read_elements(cursor: &mut Cursor, builder: &mut Builder) -> Result<()> {
    let mut left = header(cursor, "the number of elements")?;
    while left > 0 {
        if cursor.binary.is_some() {
            let kind = ElementType::read(cursor)?;
            let (count, labels) = (cursor.count("the size of a block")?, cursor.count("the number of tags")?);
            left =
                left.checked_sub(count).ok_or_else(|| cursor.error("a block holds more elements than the section"))?;
            for _ in 0..count {
                let tag = cursor.size("an element number")?;
                read_element(cursor, builder, tag, kind, labels)?;
            }
        } else {
            let tag = cursor.size("an element number")?;
            let (kind, labels) = (ElementType::read(cursor)?, cursor.count("the number of tags")?);
            read_element(cursor, builder, tag, kind, labels)?;
            left -= 1;
        }
    }
    Ok(())
}

fn read_element(cursor: &mut Cursor, builder: &mut Builder, tag: u64, kind: ElementType, labels: usize) -> Result<()> {
    let mut physical = 0;
    for label in 0..labels {
        let value = cursor.int("a tag")?;
        if label == 0 {
            physical = value.unsigned_abs();
        }
    }
    let mut nodes = Vec::new();
    kind.read_nodes(cursor, builder, tag, &mut nodes)?;
    // This format writes a cell once for every group that it is in.
    let cell = builder.add_cell(tag, kind.0, &nodes, true).map_err(|message| cursor.error(message))?;
    if physical != 0 {
        builder.add_member((kind.0.dim(), physical), cell);
    }
    Ok(())
}
