#[path = "src/codegen/mod.rs"]
mod codegen;

fn main() {
    codegen::run();
}
