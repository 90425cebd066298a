fn main() -> std::process::ExitCode {
    pontoon_plugin_api::serve_stdio(glossary::plugin())
}
