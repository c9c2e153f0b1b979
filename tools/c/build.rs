//! Names the shared library as `install.sh` installs it.

fn main() {
    // Until 1.0, each minor release may change the binary interface.
    let (major, minor) = (env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"));
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libdormouse.so.{major}.{minor}");
    println!("cargo::rerun-if-changed=build.rs");
}
