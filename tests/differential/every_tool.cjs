// Lists and calls every tool with the official TypeScript SDK's client, and prints what happened.
// The client checks each result against the output schema that it listed, and throws on a misfit.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main([command, ...args]) {
  const client = new Client({ name: "typescript", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const { tools } = await client.listTools();
  const calls = [];
  async function call(name, given = {}) {
    const result = await client.callTool({ name, arguments: given });
    calls.push({ name, error: result.isError ? result.content[0].text : null });
    return result.structuredContent;
  }

  await call("resume");
  const { session_id } = await call("create_session", { title: "Why do uploads fail?" });
  await call("add_step", { content: "The proxy.", kind: "hypothesis", sources: ["a.py:1-2"] });
  await call("add_steps", {
    steps: [
      { content: "Raise its limit.", kind: "decision", based_on: ["s1"], stage: "Analysis" },
      { content: "It fails without the proxy.", kind: "evidence", refutes: ["s1"], confidence: 90 },
      { content: "Widen the offset.", kind: "decision", supersedes_step_id: "@1", tags: ["io"] },
      { content: "Or chunk it.", branch_id: "alt", branch_from_step_id: "@2" },
    ],
  });
  await call("search_steps", { query: "proxy" });
  await call("recall", { query: "proxy" });
  await call("resume");
  await call("finalize_session", { session_id, completion: { outcome: "Fixed." }, expected_version: 2 });
  for (const view of ["resume", "steps", "timeline", "branches", "revisions"]) {
    await call("read_session", { session_id, view });
  }
  await call("read_session", { session_id, step_id: "s1", content_offset: 2, content_chars: 3 });
  await call("list_sessions", { limit: 1 });
  await call("export_session", { session_id, file_path: "kept.jsonl" });
  await call("delete_session", { session_id, expected_version: 3 });
  await call("import_session", { session_id, file_path: "kept.jsonl" });

  await call("generate_summary");
  const staged = { thought: "The cache key.", total_thoughts: 3, next_thought_needed: true, stage: "Research", tags: ["io"] };
  await call("process_thought", staged);
  await call("process_thought", { ...staged, is_revision: true, revises_thought_number: 1 });
  await call("process_thought", { ...staged, branch_id: "alt", branch_from_thought: 1 });
  await call("generate_summary");
  await call("clear_history");

  await call("sequentialthinking", { thought: "A guess.", thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true, isHypothesis: true });
  await call("sequentialthinking", { thought: "It holds.", isVerification: true });

  await call("thinkseq", { thought: "First." });
  await call("thinkseq", { thought: "Rather this.", revisesThought: 1 });
  const failure = await call("thinkseq", { thought: "No such.", revisesThought: 9 });
  await call("read_session", { session_id: "absent" });

  await client.close();
  const withSchema = tools.filter((tool) => tool.outputSchema).map((tool) => tool.name);
  console.log(JSON.stringify({ listed: tools.map((tool) => tool.name), withSchema, calls, failure }));
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
