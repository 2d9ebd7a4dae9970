//! Lists the example decks and their meshes, so that the program carries them.

use std::path::Path;
use std::{env, fs};

fn listing(root: &Path, folder: &str, extension: &str) -> String {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths: Vec<_> =
        fs::read_dir(root.join(folder)).expect(folder).map(|entry| entry.expect(folder).path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort_by_key(|path| path.file_stem().map(ToOwned::to_owned));
    let entries: String = paths
        .iter()
        .map(|path| format!("({:?}, include_bytes!({path:?})),", path.file_name().expect("a file")))
        .collect();
    format!("const {}: &[(&str, &[u8])] = &[{entries}];\n", folder.to_uppercase())
}

fn main() {
    let [root, out] = ["CARGO_MANIFEST_DIR", "OUT_DIR"].map(|name| env::var_os(name).expect("set by Cargo"));
    let code = listing(root.as_ref(), "inputs", "toml") + &listing(root.as_ref(), "meshes", "msh");
    fs::write(Path::new(&out).join("examples.rs"), code).expect("OUT_DIR is writable");
}
