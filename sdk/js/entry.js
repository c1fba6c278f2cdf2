// The module that jco is given. The bundler's configuration resolves the first two names.

import plugin from "banister-project/plugin";
import manifest from "banister-project/manifest";
import { interfaces } from "./exports.js";

// The bindings read strings with a default TextDecoder, which drops a leading byte order mark and so
// would shift every offset. Theirs is the first to be used from here on, and only it is changed.
const { prototype } = TextDecoder;
const { decode } = prototype;
const exact = new TextDecoder("utf-8", { ignoreBOM: true });
/** @type {any} */ (prototype).decode = function (/** @type {BufferSource} */ bytes) {
  prototype.decode = decode;
  Object.assign(this, { decode: decode.bind(exact) });
  return exact.decode(bytes);
};

export const { setup, guardrail, tools, hooks } = interfaces(plugin, manifest);
