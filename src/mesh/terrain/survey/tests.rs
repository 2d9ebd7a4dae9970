//! Survey files as real tools and people write them, and as they are damaged.

use proptest::prelude::*;

use super::*;
use crate::testing::{assert_close, damage, edits, seeded};

/// The files that `tests/data/terrain/write.py` makes of one plane. The first is turned, so it has other bounds.
const PLANES: [&str; 8] = [
    "turned-big.tif",
    "float-deflate.tif",
    "integer-lzw.tif",
    "point-tiled.tif",
    "gdal.asc",
    "gdal.xyz",
    "binary.stl",
    "text.stl",
];

const TABLE: &str = "id;Northing;Easting;Elevation;code\n1;0;0;1,5;a\n2;0;10;2,5;b\n3;20;0;5,5;\n4;22;11;7;\"c;d\"\n";

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/terrain/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let error = Survey::parse("a", bytes.as_ref()).err().expect("it is refused");
    format!("{error}; {}", error.remedy.as_deref().expect("it has a remedy"))
}

#[test]
fn files_from_real_tools_give_the_plane_that_they_were_made_from() {
    for name in PLANES {
        let survey = Survey::parse(name, &sample(name)).unwrap();
        for [x, y] in [[1015.0, 2025.0], [1020.3, 2011.7], [1011.6, 2017.2]] {
            let error = survey.height([x, y]).unwrap() - (100.0 + 2.0 * (x - 1000.0) + 4.0 * (y - 2000.0));
            assert!(error.abs() < 1e-3, "{name}: {error}");
        }
        assert_eq!(survey.height([990.0, 2000.0]), None, "{name}");
        assert!(name == PLANES[0] || survey.bounds().to_string() == "[[1001, 2001], [1039, 2035]]", "{name}");
        let has_hole = ["turned-big.tif", "float-deflate.tif", "integer-lzw.tif", "gdal.asc"].contains(&name);
        assert_eq!(survey.notes_within(survey.bounds()).len(), usize::from(has_hole), "{name}");
    }
}

#[test]
fn a_tile_may_be_absent_or_reach_past_the_edge() {
    let survey = Survey::parse("a", &sample("sparse-lzw.tif")).unwrap();
    assert_eq!([1010.0, 1040.0, 1073.0].map(|x| survey.height([x, 2005.0])), [None, Some(7.5), Some(7.5)]);
}

#[test]
fn rasters_that_are_not_heights_on_a_map_are_refused() {
    for (name, expected) in [
        ("degrees.tif", "degrees"),
        ("feet.tif", "different units"),
        ("mercator.tif", "Web Mercator"),
        ("masked.tif", "a mask"),
        ("picture.tif", "a picture"),
    ] {
        assert!(refusal(sample(name)).contains(expected), "{}", refusal(sample(name)));
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for name in PLANES.into_iter().filter(|name| !name.ends_with("xyz")) {
        let bytes = sample(name);
        assert!(refusal(&bytes[..bytes.len() - 60]).starts_with("a:"), "{name}");
    }
}

#[test]
fn stl_is_binary_whatever_its_title_and_keeps_map_coordinates_as_text() {
    let mut binary = sample("binary.stl");
    binary[..9].copy_from_slice(b"solid a\r\n");
    assert_eq!(Survey::parse("a", &binary).unwrap().height([1001.0, 2001.0]), Some(106.0));
    let text = "SOLID\nFACET\nVERTEX 0 5200000.01 1\nVERTEX 9 5200000.01 1\nVERTEX 0 5200009 1\nENDFACET\nENDSOLID";
    assert_eq!(Survey::parse("a", text.as_bytes()).unwrap().bounds().low, [0.0, 5200000.01]);
}

#[test]
fn tables_and_grids_are_read_however_they_are_written() {
    for text in [
        TABLE,
        "0 0 1.5\n10 0 2.5\n0 20 5.5\n11 22 7",
        "0,0,1.5\r\n10, 0, 2.5\r\n\r\n0,20,5.5,\r\n11,22,7D0\r\n,,\r\n0,0,1.5\r\n",
        "0\t0\t1,5\n10\t0\t2,5\n0\t20\t5,5\n11\t22\t7",
        "  0,0   0,0  1,5\n 10,0 0 2,5 # a remark\n0 20 5,5\n11 22 7",
        "Survey of 3 May 2024,,\n\n\"Z (m)\",\"X (m)\",\"Y (m)\"\nm,m,m\n\"1,5\",0,0\n\"2,5\",10,0\n\"5,5\",0,20\n7,11,22",
        "// Site 4\n# Columns: N E RL in metres\n0 0 1.5\n0 10 2.5\n# a remark\n20 0 5.5\n22 11 7\n3 3 -9999",
        "P1,0,0,1.5,kerb\nP2,10,0,2.5,\nP3,0,20,5.5,top of bank\nP4,11,22,7,x\nP5,4,4,,lost",
        "POINT_X POINT_Y Height [m]\n0 0 1.5\n10 0 2.5\n0 20 5.5\n10 20 6.5",
        "NCOLS 2\nNROWS 2\nXLLCORNER -5\nYLLCENTER 0\ndx 10\ndy 20\n5,5 6,5\n1,5 2,5",
    ] {
        let survey = Survey::parse("a", text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_close(&[survey.height([2.0, 7.0]).unwrap()], &[3.1], 1e-12);
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_at_its_line() {
    let grid = "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n3 4";
    for (text, expected) in [
        ("", "no line of x, y and z"),
        ("1,0,0,5\n2,9,0,5\n3,0,9,5", "a:1: a line has 4 numbers"),
        ("x,y,z\n0,5,0,5,1,5", "a:2: the table has 3 columns, but this line has 6"),
        ("a,b,c\n0,0,5\n9,0,5\n0,9,5", "a:1: `a,b,c` does not say"),
        ("x y depth\n0 0 5\n9 0 5\n0 9 5", "a:1: `x y depth` does not say"),
        ("x,y,z,level\n0,0,5,4", "a:1: the columns `z` and `level`"),
        ("Easting (m),Northing (m),Elevation (ft)\n0,0,5", "a:1: one coordinate is in m, and another in ft"),
        ("x [m] y [m] z [mm]\n0 0 5", "a:1: one coordinate is in m, and another in mm"),
        ("x,y,z\nfeet,feet,metres\n0,0,5", "a:2: one coordinate is in ft, and another in m"),
        ("1,100,200,NA\n2,109,200,5\n3,100,209,5", "a:1: `NA` may be a missing height"),
        ("lat,lon,z\n47,8,5", "a:1: the columns are degrees"),
        ("8.001 47.001 400\n8.002 47.001 410\n8.001 47.002 420", "look like degrees"),
        ("1,000\t0\t5\n2,000\t0\t5\n1,000\t900\t5", "a:1: the comma in `1,000`"),
        ("0;0;5.5\n1,250;0;5\n0;9;5", "a:2: the comma in `1,250`"),
        ("0 0 x\n9 0 5\n0 9 5\n9 9 5", "a:1: z is `x`"),
        ("0,0,5\n9,0,5\n0,9,5\n9,9", "a:4: z is ``"),
        ("id x y z\n1 0 0 5\n9 0 5", "a:3: the table has 4 columns"),
        ("0 0 5\n9 0 5\n0 9 5\n9 0 6", "a:4: the height at (9, 0) is 6 here, and 5 on line 2"),
        ("a,0,0,5\nb,9,0,5\nc,0,9,5\nTotal,9,9,15", "a:4: `Total` is not a point"),
        ("0 0 5\n1 1 5\n2 2 5", "no area in plan"),
        (&grid.replace("ncols 2", "ncols 2000000000"), "100 million cells"),
        (&grid.replace("3 4", "3 4 5"), "a:7: the grid ends after 5 heights"),
        (&grid.replace("3 4", "3 four"), "a:7: `four` is not a number"),
        (&grid.replace("3 4", "3.5 1,234"), "a:7: `1,234` is ambiguous"),
        (&grid.replace("cellsize 1", "cellsize -1"), "no size"),
        (&grid.replace("nrows", "xllcenter 0\nnrows"), "exactly one `xllcorner` or `xllcenter`"),
        ("solid\nfacet\nvertex 0 0 0\nendfacet", "a:4: a facet must have three vertices"),
    ] {
        assert!(refusal(text).contains(expected), "{text}: {}", refusal(text));
    }
}

/// Reads a file, and checks that it has sound heights or a refusal that names it.
fn survives(bytes: &[u8]) -> bool {
    match Survey::parse("a", bytes) {
        Ok(survey) => survey.points().take(50).filter_map(|at| survey.height(at)).all(f64::is_finite),
        Err(error) => error.message.starts_with("a:") || error.fault == crate::error::Fault::Machine,
    }
}

fn originals() -> impl Strategy<Value = Vec<u8>> {
    proptest::sample::select(PLANES.map(sample).into_iter().chain([TABLE.into()]).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_survey_is_read_or_refused_without_a_panic(original in originals(), edits in edits()) {
        prop_assert!(survives(&damage(&original, &edits)));
    }

    /// Offsets in a binary file stay valid when bytes are only replaced. Its tags are near its start.
    #[test]
    fn a_survey_with_wrong_bytes_is_read_or_refused_without_a_panic(
        mut bytes in originals(),
        wrong in proptest::collection::vec((0..500usize, any::<u8>()), 1..4),
    ) {
        let length = bytes.len();
        wrong.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
        prop_assert!(survives(&bytes));
    }
}
