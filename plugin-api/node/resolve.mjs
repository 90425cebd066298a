const FILES = new Map([
  ["pontoon-plugin", "index.mjs"],
  ["pontoon-plugin/testing", "testing.mjs"],
]);

/**
 * A module hook that finds the SDK here.
 * @template Context, Resolved
 * @param {string} specifier @param {Context} context
 * @param {(specifier: string, context: Context) => Resolved} next
 */
export function resolve(specifier, context, next) {
  const file = FILES.get(specifier);
  if (!file) return next(specifier, context);
  return { url: new URL(file, import.meta.url).href, format: "module", shortCircuit: true };
}
