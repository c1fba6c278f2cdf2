//! The `banister` command.

mod cli;

/// A request makes hundreds of small allocations, and frees some on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
