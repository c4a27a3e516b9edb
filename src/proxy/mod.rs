//! The HTTP proxy between an agent and its model.
//!
//! A request with no note goes upstream byte for byte, and replies, errors and their headers come
//! back as they are. The proxy adds no retries. What it cannot understand it passes on, and says so.

mod admission;
mod outlet;
mod relay;
mod route;
mod upstream;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use hyper::header::UPGRADE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::supervisor::Supervisor;
use crate::wire::{self, BaseUrl, RequestReader};
use admission::Admission;
use outlet::{Body, Outlet};
use route::Route;
use upstream::Upstream;

pub const MAX_REQUEST_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("{0} is already in use; stop what is listening there, or choose another port with --listen")]
    Busy(SocketAddr),
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    #[error(
        "{0} is open to other machines, so it needs a token; put one in a variable and name it with --set proxy.token_env=NAME"
    )]
    NeedsToken(SocketAddr),
    #[error("the variable that `proxy.token_env` names is not set; export it first")]
    TokenUnset,
    #[error("cannot make a client for {0}: {1}; check the system's CA certificates")]
    Client(BaseUrl, String),
}

/// A port that is bound, and not yet answering.
pub struct Proxy {
    listener: TcpListener,
    address: SocketAddr,
    admission: Admission,
    upstream: Upstream,
}

struct Shared {
    supervisor: Arc<Supervisor>,
    admission: Admission,
    upstream: Upstream,
    reader: RequestReader,
}

impl Proxy {
    pub async fn bind(
        address: SocketAddr,
        upstream: BaseUrl,
        settings: &crate::settings::Proxy,
    ) -> Result<Self, ProxyError> {
        let admission = Admission::new(address, settings)?;
        let client = wire::http_client(&upstream)
            .map_err(|cause| ProxyError::Client(upstream.clone(), wire::root_cause(cause)))?;
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::AddrInUse => ProxyError::Busy(address),
            _ => ProxyError::Listen(address, cause),
        };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Self { listener, address, admission, upstream: Upstream { client, url: upstream } })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub async fn serve(self, supervisor: Arc<Supervisor>) -> Infallible {
        let shared = Arc::new(Shared {
            supervisor,
            admission: self.admission,
            upstream: self.upstream,
            reader: RequestReader::default(),
        });
        serve_http(self.listener, move |request| answer(Arc::clone(&shared), request)).await
    }
}

/// Answers every request on `listener` with `answer`, whose future is dropped if its client hangs up.
pub async fn serve_http<B, F>(
    listener: TcpListener,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> Infallible
where
    F: Future<Output = Response<B>> + Send + 'static,
    B: hyper::body::Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; some will be back.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        // Otherwise a burst of small events can stall for 40 ms.
        let _ = stream.set_nodelay(true);
        let answer = answer.clone();
        let service = service_fn(move |request| {
            let response = answer(request);
            async move { Ok::<_, Infallible>(response.await) }
        });
        tokio::spawn(http1::Builder::new().auto_date_header(false).serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(shared: Arc<Shared>, request: Request<Incoming>) -> Response<Body> {
    let (head, body) = request.into_parts();
    let route = Route::read(&head);
    if route.path == "/healthz" {
        return outlet::whole(StatusCode::OK, r#"{"status":"ok"}"#.to_owned());
    }
    if let Err((status, why)) = shared.admission.check(&head.headers, &route) {
        return outlet::refusal(status, why);
    }
    if head.headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return outlet::refusal(StatusCode::UPGRADE_REQUIRED, "WebSockets cannot be supervised; use HTTP");
    }
    let too_large = || {
        outlet::refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("the request is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20),
        )
    };
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return too_large();
    }
    let body = match Limited::new(body, MAX_REQUEST_BYTES).collect().await {
        Ok(body) => body.to_bytes(),
        Err(cause) if cause.is::<LengthLimitError>() => return too_large(),
        Err(_) => return outlet::refusal(StatusCode::BAD_REQUEST, "the request's body was cut short"),
    };
    let silence = shared.supervisor.settings().hold.silence.get();
    Outlet::serve(silence, |outlet| relay::run(shared, head, route, body, outlet)).await
}
