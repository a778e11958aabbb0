// Written by `seqthink setup opencode --hooks`. It passes opencode's events to `seqthink hook`.
import { execFile } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = ["seqthink", "hook", "opencode"];
const FILE_TOOLS = ["read", "edit", "write", "apply_patch"];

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

export const Seqthink = async ({ directory }) => {
  const sessions = new Map();
  const tell = (event, sessionID, fields) =>
    ask({ event, sessionID, parentID: sessions.get(sessionID)?.parentID, cwd: directory, ...fields });

  return {
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id;
      const parentID = properties?.info?.parentID ?? sessions.get(id)?.parentID;
      if (type === "session.created") sessions.set(id, { parentID, source: "startup" });
      if (type === "session.compacted") sessions.set(id, { parentID, source: "compact" });
      if (type === "session.deleted") sessions.delete(id);
    },

    // This runs for every request. The brief stays the same until a compaction, so that the
    // provider's cache of the prompt stays valid.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      if (!sessions.has(sessionID)) sessions.set(sessionID, { source: "resume" });
      const session = sessions.get(sessionID);
      const brief = await (session.brief ??= tell("start", sessionID, { source: session.source }));
      // Some providers refuse a second system message.
      if (brief) system.push([system.pop(), brief].filter(Boolean).join("\n\n"));
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool.startsWith("seqthink_")) await tell("tool.execute.before", sessionID, { tool, args });
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!FILE_TOOLS.includes(tool)) return;
      const notes = await tell("tool.execute.after", sessionID, { tool, args });
      if (notes) result.output += `\n\n${notes}`;
    },
  };
};
