// The host's place in its trace, with no dependency on OpenTelemetry.

/** Where every copy of `@opentelemetry/api` 1.x finds what the host has registered. */
const API = Symbol.for("opentelemetry.js.api.1");

/**
 * `traceparent`, `tracestate` and `baggage`, as far as the host has them.
 * @returns {Record<string, string>}
 */
export function traceContext() {
  const { context, propagation } = Reflect.get(globalThis, API) ?? {};
  /** @type {Record<string, string>} */
  const carrier = {};
  if (context) propagation?.inject(context.active(), carrier, { set: Reflect.set });
  return carrier;
}
