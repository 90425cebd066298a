// The shapes of the host's replies, as far as the console reads them.

/**
 * @typedef {{text: string, heading: string, startLine: ?number, endLine: ?number, place?: string}} Passage
 * @typedef {{id: string, title: string, path: string, snippet: string, connectionId: string,
 *   passages: Passage[], anchors?: number[], matches?: string[], url?: string, shown?: boolean}} Citation
 * @typedef {{strategy: string, chosen: ?string, reason: string,
 *   passedOver: {name: string, reason: string}[]}} Route
 * @typedef {{label: string, status: string, detail: string, latencyMs?: number, route?: Route,
 *   limitations?: string[], usage?: {model: string, inputTokens: number, outputTokens: number}}} Step
 * @typedef {{id: string, label: string, path: string, metadata: {connectionId: string}}} GraphNode
 * @typedef {{nodes: GraphNode[], edges: {source: string, target: string, relation: string}[]}} Graph
 * @typedef {{removed: number[], repaired: number, doubtful?: string[],
 *   quotations: {text: string, citation: ?number, found: boolean}[]}} Checks
 * @typedef {{answer: string, citations: Citation[], steps: Step[], graph: Graph, citationChecks?: Checks,
 *   diagnostics: {subject: string, severity: string, message: string, remediation: string}[]}} Result
 * @typedef {{run_id: string, session_id: string, kind: string, status: string, prompt: string,
 *   answer: string, agent: string, created_ms: number, elapsed_ms: number,
 *   error: ?{message: string, hint?: ?string}, data: Result | {steps?: undefined}}} Run
 * @typedef {{type: "text", text: string} | {type: "progress", message: string} |
 *   {type: "tool", name: string} | {type: "end", run: Run} | {type: "failure", message: string}} RunEvent
 * @typedef {{name: string, type: string, kinds: string[], weight: number, work: ?{message: string},
 *   vitals: {healthy: boolean, active: number, calls: number, failures: number,
 *   latency_ms: ?number, last_error: ?string}}} Adapter
 * @typedef {{name: string, version: string, description: string, form: string, state: string,
 *   sandbox: ?string, refusals: string[], restarts: number, last_error: ?string}} Plugin
 * @typedef {{version: string, client: {name: ?string, administers: boolean}, hasModel: boolean,
 *   sources: {id: string, name: string, registered: boolean, servedAs: ?string}[],
 *   plugins?: Plugin[], adapters?: Adapter[], problems?: {adapter: string, message: string}[],
 *   registered?: {id: string, name: string, protocol: string}[]}} Status
 * @typedef {Record<string, {error: ?string, latencyMs: number} | undefined>} Probes
 * @typedef {{id: string, name: string, protocol: string, url: string, selected?: boolean}} Source
 * @typedef {{runtime: {profile: string}, bridgeAuth: {bearerTokenConfigured: boolean},
 *   runtimeConnection: {baseUrl: string, model: string, apiKeyConfigured: boolean,
 *   modelConfigured: boolean, baseUrlSource: string, modelSource: string, requestTimeoutMs: number},
 *   network: {host: string, port: number, allowPublicBind: boolean, allowInsecurePublicBind: boolean,
 *   allowedOrigins: string[]}, sourcePolicy: {policy: string, allowedSourceOrigins: string[]}}} Settings
 * @typedef {(signal: AbortSignal, id?: string) => Promise<HTMLElement>} Page
 */

/** An agent's data has a shape of its own. @param {Run} run */
export const resultOf = (run) => (run.kind === "ask" && run.data.steps ? run.data : undefined);
