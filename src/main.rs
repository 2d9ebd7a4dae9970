fn main() -> std::process::ExitCode {
    slipline::command_line()
}
