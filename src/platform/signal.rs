//! The signals that tfbrace catches or sends, whatever a system calls them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Signal {
    Interrupt,
    Terminate,
    HangUp,
    Quit,
    Kill,
    Pause,
    Resume,
    User1,
    User2,
    Alarm,
    /// tfbrace's own: "have the CLI stop gracefully, unless it has been told to already".
    EnsureStopping,
}
