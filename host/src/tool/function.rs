//! A Rust closure as a tool.

use std::marker::PhantomData;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Definition, Tool, ToolError};
use crate::{Call, Schema};

/// A closure as a tool. Its schema comes from the argument type `A`, doc comments included.
///
/// The model reads a string result as it is, any other as JSON, and an error as its message.
pub fn function<A, R, F, Fut>(
    name: &str,
    description: &str,
    body: F,
) -> impl Tool + use<A, R, F, Fut>
where
    A: DeserializeOwned + JsonSchema,
    R: Serialize,
    F: Fn(A, Call) -> Fut + Send + Sync,
    Fut: Future<Output = anyhow::Result<R>> + Send,
{
    let parameters = Schema::of::<A>();
    let definition = Definition { name: name.into(), description: description.into(), parameters };
    Function { definition, body, signature: PhantomData }
}

struct Function<A, F> {
    definition: Definition,
    body: F,
    signature: PhantomData<fn(A)>,
}

#[async_trait]
impl<A, R, F, Fut> Tool for Function<A, F>
where
    A: DeserializeOwned,
    R: Serialize,
    F: Fn(A, Call) -> Fut + Send + Sync,
    Fut: Future<Output = anyhow::Result<R>> + Send,
{
    fn definition(&self) -> &Definition {
        &self.definition
    }

    async fn call(&self, arguments: &str, call: &Call) -> Result<String, ToolError> {
        let outcome = async {
            let running = (self.body)(serde_json::from_str(arguments)?, call.clone());
            anyhow::Ok(serde_json::to_value(running.await?)?)
        };
        match outcome.await {
            Ok(Value::String(text)) => Ok(text),
            Ok(value) => Ok(value.to_string()),
            Err(error) => Err(ToolError::Reported(format!("{error:#}"))),
        }
    }
}
