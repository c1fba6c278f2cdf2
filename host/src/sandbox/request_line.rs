//! Limits on the method and URL of a plugin's HTTP request.

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::p2::bindings::http::types::{
    HostOutgoingRequest, Method, OutgoingRequest, Scheme,
};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use super::bindings::WASI_VERSION;
use super::limits::MAX_HEADER_BYTES;
use super::state::StoreData;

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
