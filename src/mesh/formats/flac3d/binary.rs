//! The binary form of a FLAC3D grid: its gridpoints, then its zones and their groups, then its faces and theirs.

use super::{Group, Kind, Records};
use crate::error::Result;
use crate::mesh::formats::numbers::{Cursor, Endian, padded_name};

pub const SIGNATURE: [u8; 4] = 1_375_135_718_u32.to_le_bytes();
const VERSION: u64 = 3;

pub fn parse(bytes: &[u8]) -> Result<Records> {
    let as_text = "export the grid again as text, with `zone export 'NAME' ascii`";
    records(&mut Cursor::new(bytes, Endian::Little)).map_err(|error| error.or_remedy(as_text))
}

fn records(cursor: &mut Cursor) -> Result<Records> {
    let (_signature, version) = (cursor.take(4, "the header")?, cursor.unsigned(4, "the header")?);
    if version != VERSION {
        return Err(cursor.error(format!("version {version} of FLAC3D's binary grid is not supported")));
    }
    let mut records = Records::default();
    for _ in 0..cursor.unsigned(4, "the gridpoints")? {
        let id = cursor.unsigned(4, "the gridpoints")?;
        let mut coordinate = || cursor.unsigned(8, "the gridpoints").map(f64::from_bits);
        records.points.push((id, [coordinate()?, coordinate()?, coordinate()?]));
    }
    for (kind, what) in [(Kind::Zone, "the zones"), (Kind::Face, "the faces")] {
        for _ in 0..cursor.unsigned(4, what)? {
            let id = cursor.unsigned(4, what)?;
            records.add_element(kind, id, &list(cursor, what)?)?;
        }
        for _ in 0..cursor.unsigned(4, "the groups")? {
            let (name, slot) = (word(cursor)?, word(cursor)?);
            records.groups.push(Group { kind, name, slot, members: list(cursor, "the groups")? });
        }
    }
    Ok(records)
}

/// Reads a count, and then that many numbers.
fn list(cursor: &mut Cursor, what: &str) -> Result<Vec<u64>> {
    (0..cursor.unsigned(4, what)?).map(|_| cursor.unsigned(4, what)).collect()
}

fn word(cursor: &mut Cursor) -> Result<String> {
    let length = cursor.unsigned(2, "the groups")?;
    cursor.take(length, "the groups").map(padded_name)
}
