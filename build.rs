//! Lists the example decks and their meshes, so that the program carries them.

use std::path::Path;
use std::{env, fs};

fn listing(folder: &str, extension: &str) -> String {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths: Vec<_> = fs::read_dir(folder).expect(folder).map(|entry| entry.expect(folder).path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort_by_key(|path| path.file_stem().map(ToOwned::to_owned));
    // No absolute path is written, since copies of the crate may share one target folder.
    let entry = |path: &std::path::PathBuf| {
        let name = path.file_name().expect("a file");
        format!("({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),")
    };
    format!("const {}: &[(&str, &[u8])] = &[{}];\n", folder.to_uppercase(), paths.iter().map(entry).collect::<String>())
}

fn main() {
    let path = Path::new(&env::var_os("OUT_DIR").expect("set by Cargo")).join("examples.rs");
    fs::write(path, listing("inputs", "toml") + &listing("meshes", "msh")).expect("OUT_DIR is writable");
}
