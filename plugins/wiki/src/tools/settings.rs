use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolSettings {
    /// The sets of tools that clients see in their list. The others can still be called.
    pub sets: Vec<Set>,
    /// Whether `get_index` gives a map in place of a long index.
    pub index_map: bool,
    /// The codes that validation leaves out.
    pub mute: Vec<String>,
    /// A longer reply is sent a page at a time.
    #[schemars(range(min = 500))]
    pub reply_chars: usize,
    /// A longer list of pages gives their names only.
    pub list_max_described: usize,
    /// How many entries `get_log` gives unless asked.
    pub log_max_entries: usize,
    /// Validation notes a longer description.
    pub description_max: usize,
    /// The file that `get_overview` gives.
    pub overview_file: String,
    /// The first of these that exists becomes the MCP instructions.
    pub schema_files: Vec<String>,
    /// How many times `ask` lets the model use tools.
    pub ask_turns: usize,
    /// The wiki that the graph tools use when several are open and none is named.
    pub default_wiki: Option<String>,
    /// Whether graph operations go into the wiki's usage log.
    pub usage_log: bool,
    /// Logs graph reads even for a caller who may not write.
    pub log_reads: bool,
    /// The name that the usage log and the history give the caller.
    pub actor: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Set {
    Main,
    Read,
    Browse,
    Validate,
    Ask,
    Graph,
    Edit,
}

impl Default for ToolSettings {
    fn default() -> Self {
        Self {
            sets: vec![Set::Main],
            index_map: true,
            mute: Vec::new(),
            reply_chars: 40_000,
            list_max_described: 250,
            log_max_entries: 10,
            description_max: 400,
            overview_file: "overview.md".into(),
            schema_files: ["CLAUDE.md", "AGENTS.md", ".llm-wiki.md", "CONVENTIONS.md"]
                .map(String::from)
                .into(),
            ask_turns: 8,
            default_wiki: None,
            usage_log: true,
            log_reads: false,
            actor: None,
        }
    }
}
