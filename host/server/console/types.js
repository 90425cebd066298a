// The shapes of the host's replies, as far as the console reads them.

/**
 * @typedef {{text: string, heading: string, startLine: ?number, endLine: ?number, place?: string,
 *   tableHeader?: string}} Passage
 * @typedef {{id: string, title: string, path: string, snippet: string, connectionId: string, passages: Passage[],
 *   anchors?: number[], matches?: string[], url?: string, shown?: boolean, contentHash?: string}} Citation
 * @typedef {{target: string, fragment: string, isPath: boolean}} Link
 * @typedef {{tag: string, lines: [number, number], href?: string, number?: number, name?: string, link?: Link,
 *   attributes?: Record<string, string>}} Opening
 * @typedef {(string | Opening | null)[]} Pieces
 * @typedef {{source: string, id: string, title: string, path: string, url: string, contentHash: string,
 *   firstLine: ?number, losses: ?string, text: string, pieces: ?Pieces}} WikiPage
 * @typedef {{strategy: string, chosen: ?string, reason: string,
 *   passedOver: {name: string, reason: string}[]}} Route
 * @typedef {{label: string, status: string, detail: string, latencyMs?: number, route?: Route,
 *   limitations?: string[], usage?: {model: string, inputTokens: number, outputTokens: number}}} Step
 * @typedef {{id: string, label: string, path: string, metadata: {connectionId: string}}} GraphNode
 * @typedef {{nodes: GraphNode[], edges: {source: string, target: string, relation: string}[]}} Graph
 * @typedef {{removed: number[], repaired: number, doubtful?: string[],
 *   quotations: {text: string, citation: ?number, found: boolean}[]}} Checks
 * @typedef {{scope: string, phase: string, subject: string, severity: string, message: string,
 *   remediation: string}} Diagnostic
 * @typedef {{answer: string, citations: Citation[], steps: Step[], graph: Graph, citationChecks?: Checks,
 *   orchestrationMode: string, diagnostics: Diagnostic[]}} Result
 * @typedef {{status: string, root: string, file_count: number, files: {path: string, change: string}[],
 *   diff: string, abridged: boolean}} Changes
 * @typedef {{name: string, detail: string}} ToolUse
 * @typedef {{run_id: string, session_id: string, kind: string, status: string, prompt: string,
 *   answer: string, agent: string, created_ms: number, elapsed_ms: number, workspace: string, warnings: string[],
 *   usage: {input_tokens: number, output_tokens: number}, tools?: ToolUse[], changes?: Changes,
 *   error: ?{message: string, hint?: ?string}, data: Result | {steps?: undefined}}} Run
 * @typedef {{type: "text", text: string} | {type: "progress", message: string} | {type: "agent", name: string} |
 *   {type: "tool"} & ToolUse | {type: "end", run: Run} | {type: "failure", message: string}} RunEvent
 * @typedef {{name: string, type: string, kinds: string[], weight: number, work: ?{message: string},
 *   vitals: {healthy: boolean, active: number, calls: number, failures: number,
 *   latency_ms: ?number, last_error: ?string}}} Adapter
 * @typedef {{name: string, version: string, description: string, form: string, state: string, path: ?string,
 *   adapters: string[], sandbox: ?string, grants: string[], refusals: string[], restarts: number,
 *   last_error: ?string}} Plugin
 * @typedef {{version: string, client: {name: ?string, administers: boolean, mayAsk: boolean}, hasModel: boolean,
 *   sources: {id: string, name: string}[], plugins?: Plugin[], pluginFolders?: string[], adapters?: Adapter[],
 *   problems?: {adapter: string, message: string}[],
 *   registered?: {id: string, name: string, protocol: string}[]}} Status
 * @typedef {Record<string, {error: ?string, latencyMs: number} | undefined>} Probes
 * @typedef {{id: string, name: string, protocol: string, url: string, selected?: boolean}} Source
 * @typedef {{name: string, baseUrl: string, model: string, hasKey: boolean, weight: ?number,
 *   problem: ?string}} Runtime
 * @typedef {{runtimes: Runtime[], fixedRuntimes: {name: string, model: string, weight: number}[],
 *   sources: Source[], fixedSources: {name: string, isLocal: boolean}[], hasToken: boolean,
 *   sourceTimeoutMs: number, runtimeTimeoutMs: number, sourcePolicy: string, runtimeProfile: string,
 *   allowedSourceOrigins: string[], allowedOrigins: string[], host: string, port: number,
 *   allowPublicBind: boolean, allowInsecurePublicBind: boolean,
 *   saved: {revision: string, savedHost: ?string, savedPort: ?number, tokenOrigin: ?string}}} Settings
 * @typedef {{name: string, calls: number, failures: number, input_tokens: number, output_tokens: number,
 *   cost_usd: number, unpriced_calls: number}} UsageLine
 * @typedef {(signal: AbortSignal, ...ids: string[]) => Promise<HTMLElement>} Page
 */

/** An agent's data has a shape of its own. @param {Run} run */
export const resultOf = (run) => (run.kind === "ask" && run.data.steps ? run.data : undefined);

/** @param {Run} run */
export const isLive = (run) => run.status === "queued" || run.status === "running";
