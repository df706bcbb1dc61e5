//! Links the program at a fixed address where the C library is glibc.
//!
//! Otherwise the loader patches some 25,000 pointers at each start, which takes a quarter of the time of a short
//! command. The libraries, the heap and the stack still lie at random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // A static program is linked with start-up code that has to match rustc's own choice.
    let is_static = target("FEATURE").split(',').any(|feature| feature == "crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
