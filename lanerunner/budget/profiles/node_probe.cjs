// Runs inside the user's Node, through --require, and saves V8's profile beside itself when the process ends.
"use strict";
const { writeFileSync } = require("fs");
const { Session } = require("inspector");
const { threadId } = require("worker_threads");

const session = new Session();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: 250 });
session.post("Profiler.start");
const before = process.cpuUsage();

function save() {
  const { user, system } = process.cpuUsage(before);
  session.post("Profiler.stop", (error, result) => {
    if (error) return;
    const saved = { cpu: (user + system) / 1e6, nodes: result.profile.nodes, samples: result.profile.samples };
    writeFileSync(`${__dirname}/${process.pid}.${threadId}.node`, JSON.stringify(saved));
  });
}

process.once("exit", save);

// A service is stopped by this signal, which ends Node without an exit event.
process.once("SIGTERM", () => {
  save();
  if (process.listenerCount("SIGTERM") === 0) process.kill(process.pid, "SIGTERM");
});
