//! Installs the npm packages and bundles the scripts in web/, so that `cargo build` alone makes the whole binary.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

fn main() {
    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web");
    for input in ["injected/src", "preload/src", "build.mjs", "package-lock.json"] {
        println!("cargo::rerun-if-changed={}", web.join(input).display());
    }
    let modified = |file: &str| fs::metadata(web.join(file)).and_then(|metadata| metadata.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        run(&web, "npm", &["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
    }
    run(&web, "node", &["build.mjs", &env::var("OUT_DIR").expect("Cargo sets OUT_DIR")]);
    println!("cargo::metadata=node={}", find("node").display());
}

fn find(program: &str) -> PathBuf {
    which::which(program).unwrap_or_else(|_| {
        eprintln!(
            "Building onebrowser needs Node.js 20 or later, but `{program}` is not on PATH. Running it does not."
        );
        exit(1)
    })
}

fn run(folder: &Path, program: &str, args: &[&str]) {
    if !Command::new(find(program)).args(args).current_dir(folder).status().is_ok_and(|status| status.success()) {
        eprintln!("`{program} {}` failed in {}", args.join(" "), folder.display());
        exit(1);
    }
}
