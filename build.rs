//! Rebuilds the program when an example is added to the folders that it embeds.

fn main() {
    println!("cargo::rerun-if-changed=inputs");
    println!("cargo::rerun-if-changed=meshes");
}
