fn main() -> std::process::ExitCode {
    aside::cli::main()
}
