//! Tests that each part of `src/` imports only from its own row of the table in `docs/architecture.md`, or below it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Returns the row of each part in the table that is headed "Part", from 0 at the top.
fn rows(architecture: &str) -> BTreeMap<&str, usize> {
    let table = architecture.lines().skip_while(|line| !line.starts_with("| Part |")).skip(2);
    let first_cells = table.map_while(|line| line.strip_prefix('|')?.split('|').next());
    let parts = first_cells.map(|cell| cell.split('`').skip(1).step_by(2).map(first_name));
    parts.enumerate().flat_map(|(row, names)| names.map(move |name| (name, row))).collect()
}

fn first_name(path: &str) -> &str {
    path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// Returns the name that follows each `crate::` in `code`, or the first name of each path in the braces that do.
fn imports(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.match_indices("crate::").map(|(at, root)| &code[at + root.len()..]) {
        names.push(first_name(path));
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_name(&path[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        return entries(&path).flat_map(rust_files).collect();
    }
    path.extension().is_some_and(|extension| extension == "rs").then_some(path).into_iter().collect()
}

#[test]
fn no_part_imports_one_above_it() {
    let architecture = fs::read_to_string("docs/architecture.md").unwrap();
    let (listed, mut parts) = (rows(&architecture), BTreeMap::new());
    for path in entries(Path::new("src")) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_string();
        assert!(path.is_file() || listed.contains_key(&*name), "the table in docs/architecture.md lacks `{name}/`");
        // The single files that the table leaves out, such as `error.rs`, lie below all of it.
        let row = listed.get(&*name).copied().unwrap_or(usize::MAX);
        if !["lib", "main", "layers"].contains(&&*name) {
            parts.entry(name).or_insert((row, Vec::new())).1.extend(rust_files(path));
        }
    }
    let mut upward = Vec::new();
    for (row, file) in parts.values().flat_map(|(row, files)| files.iter().map(move |file| (*row, file))) {
        let text = fs::read_to_string(file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        // A name that is no part is one of the crate's exports, which come from the top.
        let above = imports(&code).into_iter().filter(|&name| parts.get(name).map_or(0, |part| part.0) < row);
        upward.extend(above.map(|name| format!("{} imports `{name}`", file.display())));
    }
    assert!(upward.is_empty(), "these imports go up the table in docs/architecture.md: {upward:#?}");
}

#[test]
fn imports_are_found_in_paths_and_in_braces() {
    let code = "use crate::a::{b, c};\nuse crate::{\n    d::{e, f},\n    g,\n};\nfn h() { crate::i::j(k, l) }";
    assert_eq!(imports(code), ["a", "d", "g", "i"]);
}
