//! Gmsh's MSH formats 2.2 and 4.1, ASCII and binary.

mod cursor;
mod partitions;
mod version2;
mod version4;

use cursor::{Binary, Cursor};
use partitions::Partitions;

use super::builder::Builder;
use super::{Mesh, SAVE_ALL, WITHOUT_PYRAMIDS};
use crate::element::{MAX_NODES, Shape};
use crate::error::{Error, Result};

const SAVE_AS: &str = "save the mesh from Gmsh as MSH 2.2 or 4.1, for example with `-format msh41`";

/// Whether the file can be read as it lies. Only its names are text then, and its numbers may be binary.
pub fn is_plain(bytes: &[u8]) -> bool {
    let starts_a_line = |at: usize| bytes[..at].last().is_none_or(u8::is_ascii_whitespace);
    memchr::memmem::find(bytes, b"$MeshFormat").is_some_and(starts_a_line) && bytes.contains(&b'\n')
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Mesh> {
    let mut cursor = Cursor::new(name, bytes);
    let mut builder = Builder::default();
    let mut entities = version4::Entities::default();
    let (mut version, mut partitions) = (None, Partitions::default());
    while let Some(line) = cursor.line() {
        // The format ignores text between sections.
        let Some(section) = line.strip_prefix(b"$") else { continue };
        let section = String::from_utf8_lossy(section).into_owned();
        let end = format!("$End{section}");
        match (section.to_lowercase().as_str(), version) {
            ("meshformat", _) => version = Some(read_format(&mut cursor)?),
            ("physicalnames", _) => read_names(&mut cursor, &mut builder)?,
            ("nodes", Some(2)) => version2::read_nodes(&mut cursor, &mut builder, false)?,
            ("parametricnodes", Some(2)) => version2::read_nodes(&mut cursor, &mut builder, true)?,
            ("elements", Some(2)) => version2::read_elements(&mut cursor, &mut builder, &mut partitions)?,
            ("entities", Some(4)) => entities.read(&mut cursor, None)?,
            ("partitionedentities", Some(4)) => entities.read(&mut cursor, Some(&mut partitions))?,
            ("nodes", Some(4)) => version4::read_nodes(&mut cursor, &mut builder)?,
            ("elements", Some(4)) => version4::read_elements(&mut cursor, &mut builder, &entities, &mut partitions)?,
            _ => {
                if !std::iter::from_fn(|| cursor.line()).any(|line| line.eq_ignore_ascii_case(end.as_bytes()))
                    && version.is_some()
                {
                    return Err(cursor.error(format!("the file ends before `{}`", end.escape_debug())));
                }
                continue;
            }
        }
        if !cursor.line().is_some_and(|line| line.eq_ignore_ascii_case(end.as_bytes())) {
            return Err(cursor.error(format!("expected `{end}` after the items that its header counts")));
        }
    }
    if version.is_none() {
        return Err(Error::input(format!("{name}: not a Gmsh or Abaqus mesh: it has no `$MeshFormat` and no `*NODE`"))
            .remedy(SAVE_AS));
    }
    let mut mesh = builder.finish(name)?;
    let was_collapsed = mesh.reduce_collapsed_cells()?;
    mesh.orient()?;
    if was_collapsed {
        mesh.reduce_collapsed_sides();
    }
    mesh.notes.extend(partitions.warning(name));
    mesh.has_lost_groups = version == Some(2) && mesh.groups.iter().all(|group| group.len() == 0);
    if mesh.has_lost_groups && !mesh.groups.is_empty() {
        mesh.notes.push(format!("{name}: every group is empty. {SAVE_ALL}"));
    }
    Ok(mesh)
}

/// Returns the major version.
fn read_format(cursor: &mut Cursor) -> Result<u8> {
    let version = match cursor.word("the version")? {
        b"2" | b"2.0" | b"2.1" | b"2.2" => 2,
        b"4.1" => 4,
        other => {
            let other = String::from_utf8_lossy(other);
            return Err(cursor.error(format!("MSH version {} is not supported", other.escape_debug())).remedy(SAVE_AS));
        }
    };
    let is_binary = cursor.text::<u8>("0 for ASCII or 1 for binary")? != 0;
    let data_size: usize = cursor.text("the data size")?;
    if is_binary {
        if data_size != 8 && (version, data_size) != (4, 4) {
            return Err(cursor.error(format!("a data size of {data_size} bytes is not supported")));
        }
        cursor.end_line();
        let size_bytes = if version == 2 { 4 } else { data_size };
        cursor.binary = Some(Binary { big_endian: false, size_bytes });
        match cursor.int("the byte-order mark")? {
            1 => {}
            0x0100_0000 => cursor.binary = Some(Binary { big_endian: true, size_bytes }),
            _ => return Err(cursor.error("the binary header is wrong; was the file copied as text?")),
        }
    }
    Ok(version)
}

fn read_names(cursor: &mut Cursor, builder: &mut Builder) -> Result<()> {
    // Names are text even in a binary file.
    let binary = cursor.binary.take();
    for _ in 0..cursor.count("the number of names")? {
        let key = (cursor.dimension()?, cursor.int("a physical number")?.unsigned_abs());
        let name = crate::text::decode(cursor.line().unwrap_or_default());
        builder.name_group(key, name.trim_matches('"').to_owned());
    }
    cursor.binary = binary;
    Ok(())
}

/// An element type: its shape and, where it differs from ours, Gmsh's number for each node.
#[derive(Clone, Copy)]
struct ElementType(Shape, &'static [usize]);

impl ElementType {
    fn read(cursor: &mut Cursor) -> Result<Self> {
        const HEX: &[usize] =
            &[0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 13, 9, 16, 18, 19, 17, 10, 12, 14, 15, 22, 23, 21, 24, 20, 25, 26];
        const WEDGE: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 9, 7, 12, 14, 13, 8, 10, 11, 15, 17, 16];
        Ok(match cursor.int("an element type")? {
            1 => Self(Shape::Line2, &[]),
            2 => Self(Shape::Tri3, &[]),
            3 => Self(Shape::Quad4, &[]),
            4 => Self(Shape::Tet4, &[]),
            5 => Self(Shape::Hex8, &[]),
            6 => Self(Shape::Wedge6, &[]),
            8 => Self(Shape::Line3, &[]),
            9 => Self(Shape::Tri6, &[]),
            10 => Self(Shape::Quad9, &[]),
            11 => Self(Shape::Tet10, &[0, 1, 2, 3, 4, 5, 6, 7, 9, 8]),
            12 => Self(Shape::Hex27, HEX),
            13 => Self(Shape::Wedge18, WEDGE),
            15 => Self(Shape::Point, &[]),
            16 => Self(Shape::Quad8, &[]),
            17 => Self(Shape::Hex20, HEX),
            18 => Self(Shape::Wedge15, WEDGE),
            code @ (7 | 14 | 19) => {
                let cause = "Gmsh adds pyramids where a volume of tetrahedra has recombined faces";
                let error = cursor.error(format!("pyramid cells (Gmsh type {code}) are not supported"));
                return Err(error.remedy(format!("{WITHOUT_PYRAMIDS}; {cause}")));
            }
            code => {
                return Err(cursor
                    .error(format!("Gmsh element type {code} is not supported"))
                    .remedy("mesh with cells of first or second order (`Mesh.ElementOrder = 1` or 2)"));
            }
        })
    }

    /// Reads the nodes of the element `tag`, and adds them to `nodes` in our order.
    fn read_nodes(self, cursor: &mut Cursor, builder: &Builder, tag: u64, nodes: &mut Vec<u32>) -> Result<()> {
        let (Self(shape, order), mut listed) = (self, [0; MAX_NODES]);
        for node in &mut listed[..shape.nodes()] {
            *node = builder.node(tag, cursor.size("a node number")?).map_err(|message| cursor.error(message))?;
        }
        nodes.extend((0..shape.nodes()).map(|a| listed[order.get(a).copied().unwrap_or(a)]));
        Ok(())
    }
}
