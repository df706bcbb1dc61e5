use std::process::ExitCode;

// Long folds allocate and free an event at a time, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(unstall::cli::main(std::env::args_os()))
}
