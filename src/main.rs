fn main() -> std::process::ExitCode {
    kueue_sim::cli::main()
}
