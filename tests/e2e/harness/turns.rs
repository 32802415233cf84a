use tokio::sync::{Semaphore, SemaphorePermit};

/// One such test often waits for a heartbeat, and a second fills those gaps. A third only slows both.
static TURNS: Semaphore = Semaphore::const_new(2);

pub type Turn = SemaphorePermit<'static>;

/// Tests that can keep a core busy take turns.
pub fn heavy_turn() -> Turn {
    super::block_on(TURNS.acquire()).unwrap()
}
