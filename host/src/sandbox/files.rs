//! What WASI alone does not do for a plugin's directories: count its writes, refuse symbolic
//! links, and notice denials.
//!
//! Each function here overrides wasmtime's of the same name: it charges the disk limit, then
//! delegates.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::bindings::WASI_VERSION;
use super::state::StoreData;
use super::usage::CallUsage;
use super::{Denial, Failure};

/// The disk space that a new file, directory or link takes on common file systems. A write at a new
/// offset can take as much.
const ENTRY_BYTES: u64 = 4096;

type Fd = Resource<Descriptor>;

pub fn guard(linker: &mut Linker<StoreData>) -> Result<()> {
    let mut preopens = linker.instance(&format!("wasi:filesystem/preopens@{WASI_VERSION}"))?;
    preopens.func_wrap("get-directories", |mut store: StoreContextMut<StoreData>, ()| {
        let state = store.data_mut();
        state.missed_files = state.grants().directories.is_empty();
        Ok((preopens::Host::get_directories(&mut state.filesystem())?,))
    })?;

    let types = &mut linker.instance(&format!("wasi:filesystem/types@{WASI_VERSION}"))?;
    replace(
        types,
        "write",
        |(_, bytes, _): &(Fd, Vec<u8>, u64)| ENTRY_BYTES.max(bytes.len() as u64),
        |state, (fd, bytes, offset)| {
            Box::pin(async move { state.filesystem().write(fd, bytes, offset).await })
        },
    )?;
    replace(
        types,
        "set-size",
        |(_, size)| *size,
        |state, (fd, size): (Fd, u64)| {
            Box::pin(async move { state.filesystem().set_size(fd, size).await })
        },
    )?;
    replace(
        types,
        "create-directory-at",
        |_| ENTRY_BYTES,
        |state, (fd, path): (Fd, String)| {
            Box::pin(async move { state.filesystem().create_directory_at(fd, path).await })
        },
    )?;
    replace(
        types,
        "link-at",
        |_| ENTRY_BYTES,
        |state, (fd, flags, path, to, name): (Fd, PathFlags, String, Fd, String)| {
            Box::pin(async move { state.filesystem().link_at(fd, flags, path, to, name).await })
        },
    )?;
    replace(
        types,
        "write-via-stream",
        |_| ENTRY_BYTES,
        |state, (fd, offset): (Fd, u64)| {
            let stream = state.filesystem().write_via_stream(fd, offset);
            Box::pin(async move { metered(state, stream?) })
        },
    )?;
    replace(
        types,
        "append-via-stream",
        |_| 0,
        |state, (fd,): (Fd,)| {
            let stream = state.filesystem().append_via_stream(fd);
            Box::pin(async move { metered(state, stream?) })
        },
    )?;
    // Refuse symlinks: the guest cannot follow one out of its directory, but other programs would.
    replace(
        types,
        "symlink-at",
        |_| 0,
        |_, _: (Fd, String, String)| {
            Box::pin(async { FsResult::<()>::Err(ErrorCode::NotPermitted.into()) })
        },
    )?;
    replace(
        types,
        "open-at",
        |(_, _, _, how, _)| if how.contains(OpenFlags::CREATE) { ENTRY_BYTES } else { 0 },
        open_at,
    )
}

fn open_at(
    state: &mut StoreData,
    (fd, follow, path, how, access): (Fd, PathFlags, String, OpenFlags, DescriptorFlags),
) -> BoxFuture<'_, FsResult<Fd>> {
    Box::pin(async move {
        let opened = state.filesystem().open_at(fd, follow, path, how, access).await;
        let is_refused = opened
            .as_ref()
            .is_err_and(|error| error.downcast_ref() == Some(&ErrorCode::NotPermitted));
        if is_refused && access.contains(DescriptorFlags::WRITE) {
            for directory in
                state.grants().directories.iter().filter(|directory| !directory.writable)
            {
                state.usage.deny(Denial::of("allow.write", &directory.named));
            }
        }
        opened
    })
}

fn replace<P, R>(
    types: &mut LinkerInstance<StoreData>,
    method: &str,
    cost: fn(&P) -> u64,
    run: for<'a> fn(&'a mut StoreData, P) -> BoxFuture<'a, FsResult<R>>,
) -> Result<()>
where
    P: ComponentNamedList + Lift + Send + 'static,
    R: Send + 'static,
    (Result<R, ErrorCode>,): ComponentNamedList + Lower,
{
    types.func_wrap_async(
        &format!("[method]descriptor.{method}"),
        move |mut store, parameters: P| {
            Box::new(async move {
                charge(&store.data().usage, cost(&parameters))?;
                Ok((match run(store.data_mut(), parameters).await {
                    Ok(value) => Ok(value),
                    Err(error) => Err(error.downcast()?),
                },))
            })
        },
    )
}

fn charge(usage: &CallUsage, bytes: u64) -> Result<(), Failure> {
    let limit = usage.permissions.limits.disk;
    usage.charge(&usage.disk, bytes, limit, Failure::Disk(limit))
}

fn metered(
    state: &mut StoreData,
    stream: Resource<DynOutputStream>,
) -> FsResult<Resource<DynOutputStream>> {
    let file = state.table.delete(stream)?;
    let stream: DynOutputStream = Box::new(Metered { file, usage: state.usage.clone() });
    Ok(state.table.push(stream)?)
}

struct Metered {
    file: DynOutputStream,
    usage: Arc<CallUsage>,
}

#[async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        charge(&self.usage, bytes.len() as u64)
            .map_err(|failure| StreamError::Trap(failure.into()))?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.file.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.file.check_write()
    }

    async fn cancel(&mut self) {
        self.file.cancel().await;
    }
}

#[async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.file.ready().await;
    }
}
