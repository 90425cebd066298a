//! abi_stable compares the name of the package that declares each type, and a workspace cannot
//! hold two packages of one name. So the copy in `src/abi.rs` is compiled under the original's.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=CARGO_PKG_NAME=pontoon-abi");
}
