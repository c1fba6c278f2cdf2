//! A plugin's HTTP requests: admitted by its grants, counted, and sent by the host.

use std::error::Error as _;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use http::header::{CONTENT_LENGTH, HOST};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::clients::NotPublic;
use super::grants::{Reach, Refusal};
use super::usage::CallUsage;
use super::{Denial, Failure};
use crate::net;

pub struct Egress(pub Arc<CallUsage>);

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Egress {
    /// The guest's own timeouts are ignored: the call's deadline bounds every request.
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        // Check the grant now, so that a denial is recorded even if the guest never awaits the
        // response.
        let admitted = admit(&self.0, &request);
        let usage = self.0.clone();
        Box::new(async move {
            // Read the body even if the request is refused. Dropping it would race the guest's
            // writes, and JavaScript's engine aborts when a write fails.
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
    // The policy checks the same parsed URL that is then sent, so no two parsers can disagree.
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
    // The cause can contain the host name, which the plugin chose, so only the plugin gets the
    // cause.
    usage.note_error("a server could not be reached".into());
    Error::InternalError(Some(net::root_cause(error)))
}
