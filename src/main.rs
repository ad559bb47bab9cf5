fn main() -> std::process::ExitCode {
    tfbrace::main()
}
