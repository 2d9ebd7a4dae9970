//! Builds the laws for the host.

use std::path::Path;
use std::{env, fs};

/// The headers of `kernels/laws/` that are laws. The first is the deck's default.
const LAWS: &[&str] = &[
    "mohr_coulomb", //
    "elastic",
];

/// Compiles each law, and returns the Rust that lists them.
fn build_laws(kernels: &Path) -> String {
    println!("cargo::rerun-if-changed={}", kernels.display());
    let (mut symbols, mut entries) = (String::new(), String::new());
    for law in LAWS {
        let (header, symbol) = (format!("\"laws/{law}.cuh\""), format!("slipline_{law}"));
        cc::Build::new()
            .cpp(true)
            .std("c++17")
            .cpp_link_stdlib(None)
            .opt_level(3)
            // Fused products would make the last digits depend on the processor that the program is built for.
            .flags(["-ffp-contract=off", "-fno-math-errno", "-fno-exceptions", "-Wno-missing-field-initializers"])
            .include(kernels)
            .define("LAW_HEADER", header.as_str())
            .define("LAW_SYMBOL", symbol.as_str())
            .file(kernels.join("law/host.cpp"))
            .compile(&symbol);
        symbols += &format!("safe static {symbol}: Functions;");
        entries += &format!("({header}, &{symbol}),");
    }
    format!("unsafe extern \"C\" {{ {symbols} }} static REGISTERED: &[(&str, &Functions)] = &[{entries}];")
}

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
    // The fuzzers' crate uses this script too, from its own folder.
    let laws = build_laws(&Path::new(file!()).with_file_name("kernels"));
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("set by Cargo")).join("laws.rs"), laws).expect("it is writable");
    let path = Path::new(&env::var_os("OUT_DIR").expect("set by Cargo")).join("examples.rs");
    fs::write(path, listing("inputs", "toml") + &listing("meshes", "msh")).expect("OUT_DIR is writable");
}
