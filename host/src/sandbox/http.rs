//! A plugin's HTTP requests: admitted by its grants, counted, and sent by the host.

use std::error::Error as _;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http::header::{CONTENT_LENGTH, HOST};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use url::Url;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::p2::bindings::http::types::{
    HostOutgoingRequest, Method, OutgoingRequest, Scheme,
};
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use super::address::is_public;
use super::bindings::WASI_VERSION;
use super::grants::{Reach, Refusal};
use super::limits::MAX_HEADER_BYTES;
use super::state::{CallUsage, StoreData};
use super::{Denial, Failure};
use crate::net;

/// Connections that wait for a plugin's next call each hold a descriptor.
const IDLE_CONNECTIONS_PER_HOST: usize = 16;
/// Short, since under a wildcard nothing bounds the number of hosts.
const IDLE_TIME: Duration = Duration::from_secs(10);

/// One plugin's connections. Those to a named host are kept apart from a wildcard's, so that a
/// wildcard cannot reuse one to a private address.
#[derive(Default)]
pub struct Clients {
    named: OnceCell<reqwest::Client>,
    public: OnceCell<reqwest::Client>,
}

impl Clients {
    async fn get(&self, reach: Reach) -> reqwest::Result<&reqwest::Client> {
        // A proxy would resolve names itself, out of the filter's sight.
        let builder = || {
            net::client()
                .no_proxy()
                .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST)
                .pool_idle_timeout(IDLE_TIME)
        };
        match reach {
            Reach::Named => self.named.get_or_try_init(async || builder().build()).await,
            Reach::Public => {
                self.public
                    .get_or_try_init(async || builder().dns_resolver(PublicOnly).build())
                    .await
            }
        }
    }
}

/// Resolves a name once and keeps its public addresses, which are then the ones connected to.
struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
struct NotPublic;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|address| is_public(address.ip())).collect();
            if public.is_empty() {
                Err(NotPublic.into())
            } else {
                Ok(Box::new(public.into_iter()) as Addrs)
            }
        })
    }
}

pub struct Egress(pub Arc<CallUsage>);

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Egress {
    /// The guest's own timeouts are not kept: the call's deadline bounds every request.
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        // Judged at once, so that it is on record even if the guest never waits for the answer.
        let admitted = admit(&self.0, &request);
        let usage = self.0.clone();
        Box::new(async move {
            // Read even if the request is refused. Dropping it would race the guest's writes, and
            // JavaScript's engine aborts when one fails.
            let (head, body) = request.into_parts();
            let body = whole_body(&usage, body).await;
            let (url, reach) = admitted?;
            let response = send(usage, url, reach, http::Request::from_parts(head, body?)).await?;
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}

fn admit(usage: &CallUsage, request: &http::Request<WasiBody>) -> Result<(Url, Reach), Error> {
    let limit = usage.permissions.limits.http_requests;
    let counted = usage.charge(&usage.http_requests, 1, limit.into(), Failure::HttpRequests(limit));
    counted.map_err(|_| Error::ConnectionLimitReached)?;
    // The policy judges the very URL that is then sent, so no two parsers can disagree.
    let url = Url::parse(&request.uri().to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
    match usage.permissions.grants.admit(request.method(), &url) {
        Ok(reach) => Ok((url, reach)),
        Err(refusal) => {
            if let Refusal::Denied(denial) = refusal {
                usage.deny(denial);
            }
            Err(Error::HttpRequestDenied)
        }
    }
}

async fn whole_body(usage: &CallUsage, mut body: WasiBody) -> Result<Vec<u8>, Error> {
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        if let Ok(bytes) = frame?.into_data() {
            whole.extend_from_slice(&counted(usage, bytes)?);
        }
    }
    Ok(whole)
}

async fn send(
    usage: Arc<CallUsage>,
    url: Url,
    reach: Reach,
    request: http::Request<Vec<u8>>,
) -> Result<http::Response<WasiBody>, Error> {
    let (mut head, outgoing) = request.into_parts();
    head.headers.remove(HOST);
    head.headers.remove(CONTENT_LENGTH);
    for (name, value) in usage.permissions.grants.credentials_for(&url) {
        head.headers.insert(name, value);
    }

    let client =
        usage.permissions.clients.get(reach).await.map_err(|error| failed(&usage, &url, &error))?;
    let sending =
        client.request(head.method, url.clone()).headers(head.headers).body(outgoing).send();
    let mut answer = sending.await.map_err(|error| failed(&usage, &url, &error))?;
    if answer.status().as_u16() >= 400 {
        usage.note_error(format!("a server answered {}", answer.status()));
    }

    let (status, headers) = (answer.status(), std::mem::take(answer.headers_mut()));
    let frames = answer.bytes_stream().map(move |bytes| {
        counted(&usage, bytes.map_err(|_| Error::HttpResponseIncomplete)?).map(Frame::data)
    });
    let mut response = http::Response::new(StreamBody::new(frames).boxed_unsync());
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}

fn counted(usage: &CallUsage, bytes: Bytes) -> Result<Bytes, Error> {
    let limit = usage.permissions.limits.http_bytes;
    let charged =
        usage.charge(&usage.http_bytes, bytes.len() as u64, limit, Failure::HttpBytes(limit));
    charged.map(|()| bytes).map_err(|_| Error::HttpResponseBodySize(Some(limit)))
}

fn failed(usage: &CallUsage, url: &Url, error: &reqwest::Error) -> Error {
    if std::iter::successors(error.source(), |&cause| cause.source())
        .any(|cause| cause.is::<NotPublic>())
    {
        usage.deny(Denial::http(url));
        return Error::DestinationIpProhibited;
    }
    // The cause can name the host, which the plugin chose, so only the plugin is told it.
    usage.note_error("a server could not be reached".into());
    Error::InternalError(Some(net::root_cause(error)))
}

/// Bounds the strings that the host keeps for a request's method and URL, which wasmtime does not.
pub fn bound_request_lines(linker: &mut Linker<StoreData>) -> wasmtime::Result<()> {
    type Set<T> =
        fn(&mut WasiHttpCtxView, Resource<OutgoingRequest>, T) -> wasmtime::Result<Result<(), ()>>;

    fn bound<T: wasmtime::component::Lift + 'static>(
        linker: &mut Linker<StoreData>,
        name: &str,
        length: fn(&T) -> usize,
        set: Set<T>,
    ) -> wasmtime::Result<()> {
        let mut types = linker.instance(&format!("wasi:http/types@{WASI_VERSION}"))?;
        types.func_wrap(
            &format!("[method]outgoing-request.{name}"),
            move |mut store: StoreContextMut<StoreData>, (request, value)| {
                let fits = length(&value) <= MAX_HEADER_BYTES;
                Ok((if fits {
                    set(&mut store.data_mut().http(), request, value)?
                } else {
                    Err(())
                },))
            },
        )
    }
    let text = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    let method = |method: &Method| if let Method::Other(name) = method { name.len() } else { 0 };
    let scheme = |scheme: &Option<Scheme>| {
        if let Some(Scheme::Other(name)) = scheme { name.len() } else { 0 }
    };
    bound(linker, "set-method", method, |http, request, value| http.set_method(request, value))?;
    bound(linker, "set-scheme", scheme, |http, request, value| http.set_scheme(request, value))?;
    bound(linker, "set-authority", text, |http, request, value| {
        http.set_authority(request, value)
    })?;
    bound(linker, "set-path-with-query", text, |http, request, value| {
        http.set_path_with_query(request, value)
    })
}
