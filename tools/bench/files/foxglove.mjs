// Checks that Foxglove's own code parses each channel and each message of an MCAP file.
// Usage: node foxglove.mjs TOOLS FILE, where TOOLS is the folder that npm installed into.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

const [tools, path] = process.argv.slice(2);
const require = createRequire(resolve(tools, "package.json"));
const { McapIndexedReader } = require("@mcap/core");
const { FileHandleReadable } = require("@mcap/nodejs");
const { loadDecompressHandlers } = require("@mcap/support");

// Foxglove publishes its parser only inside the viewer's bundle, so two functions are cut out of it.
function loadParseChannel() {
  const assets = join(tools, "node_modules/@foxglove/studio-base/assets");
  const name = readdirSync(assets).find((file) => /^8790\..*\.js$/.test(file));
  const bundle = readFileSync(join(assets, name), "utf8");
  const source = (name) => bundle.match(new RegExp(`^function ${name}\\([^]*?^}$`, "m"))[0];
  const code = `${source("parseJsonSchema")}\n${source("parseChannel")}\nreturn parseChannel;`;
  return new Function("base64", code)(require("@protobufjs/base64"));
}

const parseChannel = loadParseChannel();
const file = await open(path);
const reader = await McapIndexedReader.Initialize({
  readable: new FileHandleReadable(file),
  decompressHandlers: await loadDecompressHandlers(),
});
const channels = new Map();
for (const { id, messageEncoding, schemaId } of reader.channelsById.values()) {
  channels.set(id, parseChannel({ messageEncoding, schema: reader.schemasById.get(schemaId) }));
}

// Foxglove's panels offer only what the schema declares.
function checkDeclared(datatypes, type, object) {
  for (const [name, value] of Object.entries(object)) {
    const field = datatypes.get(type).definitions.find((field) => field.name === name);
    assert.ok(field && value !== null, `${type}.${name} is null or is not declared`);
    if (field.isComplex) checkDeclared(datatypes, field.type, value);
  }
}

let count = 0;
for await (const { channelId, data } of reader.readMessages()) {
  const { datatypes, deserialize } = channels.get(channelId);
  checkDeclared(datatypes, "dormouse.Memory", deserialize(data));
  count += 1;
}
assert.ok(count > 0, "the file has no messages");
console.log(`Foxglove's parser read ${count} messages on ${channels.size} channels.`);
await file.close();
