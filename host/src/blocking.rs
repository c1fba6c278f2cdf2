//! For programs that are not async.

use std::sync::LazyLock;

use tokio::runtime::Runtime;

/// Blocks this thread on `work`. Every use shares one runtime, so connections are kept between them.
///
/// # Panics
///
/// On a thread that runs async tasks. Await `work` there.
pub fn block_on<F: Future>(work: F) -> F::Output {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Runtime::new().expect("the runtime's threads start"));
    RUNTIME.block_on(work)
}
