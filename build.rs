//! Builds the laws for the host.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

/// The headers of `kernels/laws/` that are laws. The first is the deck's default, and a variant follows its plain law.
const LAWS: &[&str] = &[
    "mohr_coulomb", //
    "elastic",
    "drucker_prager",
    "jointed",
    "hoek_brown",
    "cam_clay",
    "hardening_soil",
    "small_strain",
];

/// Compiles each law, and returns the Rust that lists them.
fn build_laws(kernels: &Path, out: &Path) -> String {
    println!("cargo::rerun-if-changed={}", kernels.display());
    let (mut symbols, mut entries) = (String::new(), String::new());
    thread::scope(|scope| {
        for law in LAWS {
            let (header, symbol) = (format!("\"laws/{law}.cuh\""), format!("slipline_{law}"));
            symbols += &format!("safe static {symbol}: Functions;");
            entries += &format!("({header}, &{symbol}),");
            scope.spawn(move || {
                cc::Build::new()
                    .cpp(true)
                    .std("c++17")
                    .cpp_link_stdlib(None)
                    .opt_level(3)
                    // Fused products would make the last digits depend on the processor that the program is built for.
                    .flags([
                        "-ffp-contract=off",
                        "-fno-math-errno",
                        "-fno-exceptions",
                        "-Wno-missing-field-initializers",
                    ])
                    .include(kernels)
                    .define("LAW_HEADER", header.as_str())
                    .define("LAW_SYMBOL", symbol.as_str())
                    .file(kernels.join("law/host.cpp"))
                    .out_dir(out.join(law))
                    .compile(&symbol)
            });
        }
    });
    format!("unsafe extern \"C\" {{ {symbols} }} static REGISTERED: &[(&str, &Functions)] = &[{entries}];")
}

fn main() {
    // The fuzzers' crate uses this script too, from its own folder.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("set by Cargo"));
    let laws = build_laws(&Path::new(file!()).with_file_name("kernels"), &out);
    fs::write(out.join("laws.rs"), laws).expect("it is writable");
    // The program embeds these folders, and must be built again when a file is added to one.
    for folder in ["inputs", "meshes"] {
        println!("cargo::rerun-if-changed={}", Path::new(file!()).with_file_name(folder).display());
    }
}
