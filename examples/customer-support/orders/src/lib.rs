//! A tool plugin: the example shop's orders.

use banister_plugin::{Context, NoConfig, Result, Tool, Tools, Value, export_tools};
use schemars::JsonSchema;
use serde::Deserialize;

struct Orders(Vec<Value>);

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// An order number such as A1001, or the customer's e-mail address.
    query: String,
}

impl Tools for Orders {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self(serde_json::from_str(include_str!("orders.json"))?))
    }

    fn tools(&self) -> Vec<Tool<Self>> {
        vec![Tool::new(
            "lookup_order",
            "Finds an order, with its status and courier.",
            Self::lookup,
        )]
    }
}

impl Orders {
    fn lookup(&self, Lookup { query }: Lookup) -> Result<Value> {
        let fits = |field: &Value| {
            field.as_str().is_some_and(|text| text.eq_ignore_ascii_case(query.trim()))
        };
        let order = self.0.iter().find(|order| fits(&order["id"]) || fits(&order["email"]));
        let mut order = order.context("there is no such order")?.clone();
        order.as_object_mut().map(|fields| fields.remove("email"));
        Ok(order)
    }
}

export_tools!(Orders);
