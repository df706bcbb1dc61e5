use std::io::{self, Write};

// Long folds allocate and free an event at a time, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let code = unstall::cli::main(std::env::args_os());
    let _ = io::stdout().flush();
    // An ordinary exit has the allocator give back its pages one range at a time, which the kernel does faster.
    signal_hook::low_level::exit(code.into())
}
