//! Gmsh's MSH formats 2.2 and 4.1, ASCII and binary.

mod partitions;
mod scanner;
mod types;
mod version2;
mod version4;

use partitions::Partitions;
use scanner::{Binary, Scanner};

use super::Mesh;
use super::builder::Builder;
use super::remedies::SAVE_ALL;
use crate::error::{Error, Result};

const SAVE_AS: &str = "save the mesh from Gmsh as MSH 2.2 or 4.1, for example with `-format msh41`";

/// Whether this is an MSH file that needs no decoding. Only its names are decoded then, and its numbers may be binary.
pub fn is_plain(bytes: &[u8]) -> bool {
    let starts_a_line = |at: usize| bytes[..at].last().is_none_or(u8::is_ascii_whitespace);
    memchr::memmem::find(bytes, b"$MeshFormat").is_some_and(starts_a_line) && bytes.contains(&b'\n')
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Mesh> {
    let mut scanner = Scanner::new(name, bytes);
    let mut builder = Builder::default();
    let mut entities = version4::Entities::default();
    let (mut version, mut partitions) = (None, Partitions::default());
    while let Some(line) = scanner.line() {
        // The format ignores text between sections.
        let Some(section) = line.strip_prefix(b"$") else { continue };
        let section = String::from_utf8_lossy(section).into_owned();
        let end = format!("$End{section}");
        match (section.to_lowercase().as_str(), version) {
            ("meshformat", _) => version = Some(read_format(&mut scanner)?),
            ("physicalnames", _) => read_names(&mut scanner, &mut builder)?,
            ("nodes", Some(2)) => version2::read_nodes(&mut scanner, &mut builder, false)?,
            ("parametricnodes", Some(2)) => version2::read_nodes(&mut scanner, &mut builder, true)?,
            ("elements", Some(2)) => version2::read_elements(&mut scanner, &mut builder, &mut partitions)?,
            ("entities", Some(4)) => entities.read(&mut scanner, None)?,
            ("partitionedentities", Some(4)) => entities.read(&mut scanner, Some(&mut partitions))?,
            ("nodes", Some(4)) => version4::read_nodes(&mut scanner, &mut builder)?,
            ("elements", Some(4)) => version4::read_elements(&mut scanner, &mut builder, &entities, &mut partitions)?,
            _ => {
                if !std::iter::from_fn(|| scanner.line()).any(|line| line.eq_ignore_ascii_case(end.as_bytes()))
                    && version.is_some()
                {
                    return Err(scanner.error(format!("the file ends before `{}`", end.escape_debug())));
                }
                continue;
            }
        }
        if !scanner.line().is_some_and(|line| line.eq_ignore_ascii_case(end.as_bytes())) {
            return Err(scanner.error(format!("expected `{end}` after the items that its header counts")));
        }
    }
    if version.is_none() {
        return Err(Error::input(format!("{name}: not a Gmsh mesh: it has no `$MeshFormat`")).remedy(SAVE_AS));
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

/// Reads the `$MeshFormat` section, and returns the major version.
fn read_format(scanner: &mut Scanner) -> Result<u8> {
    let version = match scanner.word("the version")? {
        b"2" | b"2.0" | b"2.1" | b"2.2" => 2,
        b"4.1" => 4,
        other => {
            let other = String::from_utf8_lossy(other);
            return Err(scanner
                .error(format!("MSH version {} is not supported", other.escape_debug()))
                .remedy(SAVE_AS));
        }
    };
    let is_binary = scanner.text::<u8>("0 for ASCII or 1 for binary")? != 0;
    let data_size: usize = scanner.text("the data size")?;
    if is_binary {
        if data_size != 8 && (version, data_size) != (4, 4) {
            return Err(scanner.error(format!("a data size of {data_size} bytes is not supported")));
        }
        scanner.end_line();
        let size_bytes = if version == 2 { 4 } else { data_size };
        scanner.binary = Some(Binary { big_endian: false, size_bytes });
        match scanner.int("the byte-order mark")? {
            1 => {}
            0x0100_0000 => scanner.binary = Some(Binary { big_endian: true, size_bytes }),
            _ => return Err(scanner.error("the binary header is wrong; was the file copied as text?")),
        }
    }
    Ok(version)
}

fn read_names(scanner: &mut Scanner, builder: &mut Builder) -> Result<()> {
    // Names are text even in a binary file.
    let binary = scanner.binary.take();
    for _ in 0..scanner.count("the number of names")? {
        let key = (scanner.dimension()?, scanner.int("a physical number")?.unsigned_abs());
        let name = crate::text::decode(scanner.line().unwrap_or_default());
        builder.name_group(key, name.trim_matches('"').to_owned());
    }
    scanner.binary = binary;
    Ok(())
}
