//! Bundles web/playground, with the packages that crates/web has installed.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let playground = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("../../web/playground");
    for input in ["src", "public", "build.mjs"] {
        println!("cargo::rerun-if-changed={}", playground.join(input).display());
    }
    let status = Command::new(variable("DEP_ONEBROWSER_WEB_NODE")).arg(playground.join("build.mjs")).status();
    assert!(status.is_ok_and(|status| status.success()), "the playground could not be bundled");
}
