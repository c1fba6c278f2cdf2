//! A reply's text on its way from the model to the run.

use tokio::sync::watch;

/// Where a model sends its text as it writes it.
///
/// The pieces are joined and not queued, so a slow run neither holds the model up nor keeps more
/// than the reply itself.
#[derive(Clone, Debug)]
pub struct Chunks(watch::Sender<String>);

/// The other end of [`Chunks`].
#[derive(Debug)]
pub struct ChunkReader {
    text: watch::Receiver<String>,
    read: usize,
}

/// The [`ChunkReader`] has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("nothing reads the reply any more")]
pub struct ReaderGone;

impl Chunks {
    /// The two ends, for one reply.
    pub fn channel() -> (Self, ChunkReader) {
        let (sender, text) = watch::channel(String::new());
        (Self(sender), ChunkReader { text, read: 0 })
    }

    /// Adds the next piece of the text.
    pub fn send(&self, piece: String) -> Result<(), ReaderGone> {
        if self.0.is_closed() {
            return Err(ReaderGone);
        }
        self.0.send_modify(|text| text.push_str(&piece));
        Ok(())
    }
}

impl ChunkReader {
    /// All that was sent since the last call, or `None` once the model is done.
    pub async fn recv(&mut self) -> Option<String> {
        let text = self.text.wait_for(|text| text.len() > self.read).await.ok()?;
        let start = std::mem::replace(&mut self.read, text.len());
        Some(text[start..].into())
    }
}
