//! The threads for everything but visits. However long their work takes, no visitor waits for it.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

pub struct Workers {
    pub handle: Handle,
    runtime: Option<Runtime>,
}

impl Workers {
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .thread_name("worker")
            .on_thread_start(give_way)
            .enable_all()
            .build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }
}

/// Only on Linux does each thread have a priority of its own.
fn give_way() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpid, getpriority_process, setpriority_process};
        // Counted from the main thread's, since a thread begins with that of whichever started it.
        let _ = getpriority_process(Some(getpid())).and_then(|usual| setpriority_process(None, usual + 5));
    }
}

impl Drop for Workers {
    /// A runtime cannot be waited for from within another.
    fn drop(&mut self) {
        self.runtime.take().map(Runtime::shutdown_background).unwrap_or_default();
    }
}
