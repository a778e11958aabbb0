// Written by `seqthink setup opencode --hooks`. It passes opencode's events to `seqthink hook`.
import { execFile } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = ["seqthink", "hook", "opencode"];
// These tools show no code of their own accord. `execute` runs others, which are reported.
const PASSED_OVER = /^(seqthink_.*|execute|glob|list|question|skill|subagent|task|todo.*|web.*)$/;

// The text for the model. Any failure gives none, so that opencode goes on.
function ask(event) {
  return new Promise((resolve) => {
    const hook = execFile(PROGRAM, ARGUMENTS, { timeout: 30000 }, (_, output) => resolve(output));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(event));
  })
    .then((output) => JSON.parse(output).additionalContext)
    .catch(() => "");
}

// What opencode 1 and 2 have in common. `placeOf` gives a session's folder and its parent.
function conversations(placeOf) {
  const briefs = new Map();
  const sources = new Map();
  const tell = async (event, sessionID, fields) =>
    ask({ event, sessionID, ...(await placeOf(sessionID)), ...fields });

  // The brief stays the same until a compaction, so that the provider's cache stays valid.
  function brief(id) {
    if (!briefs.has(id)) briefs.set(id, tell("start", id, { source: sources.get(id) ?? "resume" }));
    return briefs.get(id);
  }

  return {
    brief,
    compacted: (id) => (sources.set(id, "compact"), briefs.delete(id)),
    prompt: (id, prompt) => brief(id).then(() => tell("prompt", id, { prompt })),
    before: (id, tool, args) =>
      tool.startsWith("seqthink_") && tell("tool.execute.before", id, { tool, args }),
    after: (id, tool, args, output) =>
      !PASSED_OVER.test(tool) && tell("tool.execute.after", id, { tool, args, output }),
    idle: (id) => tell("idle", id),
  };
}

// opencode 1
async function server({ directory }) {
  const parents = new Map();
  const on = conversations((id) => ({ cwd: directory, parentID: parents.get(id) }));

  return {
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id;
      if (type === "session.created") parents.set(id, properties?.info?.parentID);
      if (type === "session.compacted") on.compacted(id);
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const brief = sessionID && (await on.brief(sessionID));
      // Some providers refuse a second system message.
      if (brief) system.push([system.pop(), brief].filter(Boolean).join("\n\n"));
    },

    "chat.message": async ({ sessionID }, { parts }) => {
      const written = parts.filter((part) => part.type === "text" && !part.synthetic);
      const last = written.at(-1);
      const text = last && (await on.prompt(sessionID, written.map((part) => part.text).join("\n")));
      if (text) parts.push({ ...last, id: `${last.id}s`, text, synthetic: true });
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      await on.before(sessionID, tool, args);
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (typeof result?.output !== "string") return;
      const notes = await on.after(sessionID, tool, args, result.output);
      if (notes) result.output += `\n\n${notes}`;
    },
  };
}

// opencode 2
async function setup({ location, session, tool }) {
  if (!session?.hook) return; // opencode 1 calls this too
  const on = conversations(async (sessionID) => {
    const found = await session.get({ sessionID }).catch(() => ({}));
    return { cwd: (found.location ?? location).directory, parentID: found.parentID };
  });

  await session.hook("context", async ({ sessionID, system }) => {
    const text = await on.brief(sessionID);
    if (text) system.push({ type: "text", text });
  });
  await session.hook("compaction", ({ sessionID }) => void on.compacted(sessionID));
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    const text = await on.prompt(sessionID, prompt.text);
    if (text) await session.synthetic({ sessionID, text, resume: false });
  });
  await session.hook("experimental.idle", async ({ sessionID, background }) => {
    const text = !background?.length && (await on.idle(sessionID));
    if (text) await session.synthetic({ sessionID, text });
  });

  await tool.hook("execute.before", async (call) => {
    await on.before(call.sessionID, call.tool, call.input);
  });
  await tool.hook("execute.after", async (call) => {
    const content = call.status === "completed" && call.result.content;
    if (!content) return;
    const parts = Array.isArray(content) ? content : [{ type: "text", text: content }];
    const output = parts.map((part) => part.text ?? "").join("\n");
    const text = await on.after(call.sessionID, call.tool, call.input, output);
    if (text) call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });
}

export default { id: "seqthink", server, setup };
