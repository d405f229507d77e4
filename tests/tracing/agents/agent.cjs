// A program with the real Node exporter. It knows nothing of HoloDeck, and does not read TRACEPARENT.
const { trace, SpanStatusCode } = require("@opentelemetry/api");
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-http");
const { BatchSpanProcessor, NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();
const tracer = trace.getTracer("desk");
const message = require("fs").readFileSync(0, "utf8");
const [, amount, order] = message.match(/Refund (\d+) on (\w+)/);

tracer.startActiveSpan("desk", { attributes: { "gen_ai.operation.name": "invoke_agent" } }, async (agent) => {
  const chat = { "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.provider.name": "openai" };
  const usage = { "gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 100 };
  tracer.startSpan("chat", { attributes: { ...chat, ...usage } }).end();
  const tool = tracer.startSpan("execute_tool refund");
  tool.setAttribute("gen_ai.operation.name", "execute_tool");
  tool.setAttribute("gen_ai.tool.call.arguments", JSON.stringify({ order, amount: Number(amount) }));
  if (amount === "13") {
    tool.recordException(new RangeError("the ledger is locked"));
    tool.setStatus({ code: SpanStatusCode.ERROR });
    process.exitCode = 1;
  }
  tool.end();
  console.log("settled");
  if (!message.startsWith("unfinished")) agent.end();
  await provider.shutdown();
});
