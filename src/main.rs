/// Each step allocates and frees large arrays. The system's allocator would fault their pages in every time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    slipline::command_line()
}
