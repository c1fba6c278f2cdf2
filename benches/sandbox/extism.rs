//! Extism through its C interface, so that no second wasmtime has to be compiled.

use std::ffi::{CStr, CString, c_char, c_void};
use std::{env, fs, ptr};

use anyhow::{Context, Result, ensure};

type Handle = *mut c_void;

/// A module that is compiled once, so that a fresh instance pays only for itself.
pub struct Compiled {
    module: Handle,
    instantiate: unsafe extern "C" fn(Handle, *mut *mut c_char) -> Handle,
    call: unsafe extern "C" fn(Handle, *const c_char, *const u8, u64) -> i32,
    output_length: unsafe extern "C" fn(Handle) -> u64,
    free: unsafe extern "C" fn(Handle),
}

// SAFETY: Extism only reads a compiled plugin when it makes an instance of it.
unsafe impl Sync for Compiled {}

pub struct Instance<'a>(&'a Compiled, Handle);

/// # Safety
///
/// `F` must be the type of the function `name` in `library`.
unsafe fn function<F>(library: Handle, name: &CStr) -> F {
    let address = unsafe { libc::dlsym(library, name.as_ptr()) };
    assert!(!address.is_null(), "Extism has no {name:?}");
    unsafe { std::mem::transmute_copy(&address) }
}

impl Compiled {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var(name).context("run this through benches/sandbox/run");
        let (path, wasm) =
            (CString::new(variable("EXTISM_LIBRARY")?)?, fs::read(variable("EXTISM_GUEST")?)?);
        // SAFETY: the types are those of Extism's `extism.h`.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            ensure!(!library.is_null(), "cannot load {path:?}");
            let compile: unsafe extern "C" fn(
                *const u8,
                u64,
                Handle,
                u64,
                bool,
                *mut *mut c_char,
            ) -> Handle = function(library, c"extism_compiled_plugin_new");
            let module = compile(
                wasm.as_ptr(),
                wasm.len() as u64,
                ptr::null_mut(),
                0,
                false,
                &mut ptr::null_mut(),
            );
            ensure!(!module.is_null(), "Extism refuses its guest");
            Ok(Self {
                module,
                instantiate: function(library, c"extism_plugin_new_from_compiled"),
                call: function(library, c"extism_plugin_call"),
                output_length: function(library, c"extism_plugin_output_length"),
                free: function(library, c"extism_plugin_free"),
            })
        }
    }

    pub fn instance(&self) -> Instance<'_> {
        // SAFETY: the module is never freed.
        let instance = unsafe { (self.instantiate)(self.module, &mut ptr::null_mut()) };
        assert!(!instance.is_null());
        Instance(self, instance)
    }
}

impl Instance<'_> {
    pub fn trips(&mut self, text: &str) -> bool {
        // SAFETY: the instance is live, and `text` outlives the call.
        unsafe {
            assert_eq!(
                (self.0.call)(self.1, c"check".as_ptr(), text.as_ptr(), text.len() as u64),
                0
            );
            (self.0.output_length)(self.1) > 0
        }
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        // SAFETY: the instance is freed once.
        unsafe { (self.0.free)(self.1) }
    }
}
