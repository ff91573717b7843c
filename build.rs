//! Compiles the one piece of C: `long double` arithmetic, for which Rust has no type.

fn main() {
    const SOURCE: &str = "src/server/long_double.c";
    println!("cargo:rerun-if-changed={SOURCE}");
    cc::Build::new()
        .file(SOURCE)
        .flag("-pedantic")
        .warnings_into_errors(true)
        .compile("long_double");
}
