use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::export::{parse, schema_of};
use crate::{Result, Value};

/// Functions that a model may call.
pub trait Tools: Sized + 'static {
    /// The operator's `config` table.
    type Config: DeserializeOwned + JsonSchema;

    /// Grants to ask the operator for, such as `http:https://api.example.com` or `context:user`.
    const NEEDS: &[&str] = &[];

    /// Prepares the state from which every call starts.
    fn new(config: Self::Config) -> Result<Self>;

    /// The tools on offer.
    fn tools(&self) -> Vec<Tool<Self>>;
}

type Handler<P> = Box<dyn Fn(&P, &str) -> Result<String>>;

/// One function of the plugin `P`.
pub struct Tool<P> {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) parameters: fn() -> String,
    pub(crate) handler: Handler<P>,
}

impl<P: 'static> Tool<P> {
    /// A tool whose schema comes from `A`, doc comments included.
    ///
    /// The model reads a string result as it is, any other as JSON, and an error as its message.
    pub fn new<A, R>(
        name: &'static str,
        description: &'static str,
        function: fn(&P, A) -> Result<R>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + 'static,
    {
        let handler = move |plugin: &P, arguments: &str| {
            Ok(match serde_json::to_value(function(plugin, parse(arguments)?)?)? {
                Value::String(text) => text,
                value => value.to_string(),
            })
        };
        Self { name, description, parameters: schema_of::<A>, handler: Box::new(handler) }
    }
}
