use banister_plugin::{NoConfig, Result, Tool, Tools, Value, ensure, export_tools, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct CountWords {
    /// The text to count in.
    text: String,
}

struct Words;

impl Words {
    fn count(&self, arguments: CountWords) -> Result<Value> {
        let words = arguments.text.split_whitespace().count();
        ensure!(words > 0, "the text is empty");
        Ok(json!({ "words": words }))
    }
}

impl Tools for Words {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Vec<Tool<Self>> {
        vec![Tool::new("count_words", "Counts the words in a text.", Self::count)]
    }
}

export_tools!(Words);
