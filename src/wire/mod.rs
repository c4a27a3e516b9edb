//! The model APIs: reading a request or a reply, adding a note to a request, and making a call.
//!
//! A request is never re-encoded. It is scanned for where its messages lie, a message is decoded
//! only when it is new, and a note is spliced in between the original bytes.

mod catch_up;
pub mod chat;
mod client;
pub mod json;
mod request;
mod secrets;
mod sse;
mod url;

pub use catch_up::catch_up;
pub use client::{CallError, Completion, Endpoint, Prompt, http_client, root_cause};
pub use request::{Message, Request, RequestReader, WireError};
pub use secrets::Secrets;
pub use url::BaseUrl;
