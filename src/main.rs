/// This allocator's huge pages save a large run much of its time in page faults and address translation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kueue_sim::cli::main()
}
