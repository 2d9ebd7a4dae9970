//! Full disks, damaged checkpoints, and folders that hold other people's files.

mod damage;
mod disk;
mod folder;
mod growth;
mod memory;

use std::collections::BTreeMap;
use std::path::Path;

use super::*;

const RESUME: [&str; 4] = ["run", "a.toml", "--resume", "--quiet"];

/// With a deck of `tests/data/storage` as `a.toml`.
fn site_of(deck: &str) -> Site {
    Site::with(&std::fs::read_to_string(own(&format!("tests/data/storage/{deck}.toml"))).unwrap())
}

/// The names in a folder, in order.
fn names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Every array of a results file.
fn arrays(path: &Path) -> BTreeMap<String, Vec<f64>> {
    let file = hdf5::File::open(path).unwrap();
    let (mut groups, mut arrays) = (vec![file.group("VTKHDF").unwrap()], BTreeMap::new());
    while let Some(group) = groups.pop() {
        groups.extend(group.groups().unwrap());
        arrays.extend(group.datasets().unwrap().iter().map(|array| (array.name(), array.read_raw().unwrap())));
    }
    let steps: usize = file.group("VTKHDF/Steps").unwrap().attr("NSteps").unwrap().read_scalar().unwrap();
    assert_eq!(Vec::len(&arrays["/VTKHDF/Steps/Values"]), steps);
    assert_eq!(arrays["/VTKHDF/Steps/PointDataOffsets/displacement"].len(), steps);
    arrays
}

/// The history, the lines and the fields of a run.
#[derive(PartialEq)]
struct Answer([String; 2], BTreeMap<String, Vec<f64>>);

fn answer(site: &Site) -> Answer {
    let tables = ["output/a/history.csv", "output/a/lines.csv"].map(|name| site.read(name));
    Answer(tables, arrays(&site.path("output/a/results.vtkhdf")))
}

/// Another site with copies of the same files, under the same dates.
fn copy_of(site: &Site) -> Site {
    let copy = Site::new();
    assert!(Command::new("cp").arg("-a").arg(site.path(".")).arg(copy.path("")).status().unwrap().success());
    copy
}

/// The same command, with `script` to start it. That gets the command as its arguments.
fn through(launcher: &[&str], script: &str, command: &Command) -> Ran {
    let mut outer = Command::new(launcher[0]);
    outer.args(&launcher[1..]).args(["-c", script, "sh"]).arg(command.get_program()).args(command.get_args());
    outer.current_dir(command.get_current_dir().unwrap()).output().unwrap().into()
}
