//! The `clshim` command.

fn main() {}
