// How jco's bundler joins a plugin, its dependencies and this helper into one module.

import { SourceMap } from "node:module";
import { relative, resolve } from "node:path";

const here = import.meta.dirname;
const project = resolve(here, "../..");

/** The engine knows only the bundle's lines, so the bundle ends with where each one came from. */
const origins = {
  name: "banister-origins",
  /** @type {(options: unknown, bundle: Record<string, any>) => void} */
  generateBundle(_options, bundle) {
    for (const [name, file] of Object.entries(bundle)) {
      if (file.type !== "chunk") {
        if (name.endsWith(".map")) delete bundle[name];
        continue;
      }
      const map = new SourceMap(JSON.parse(file.map.toString()));
      /** @type {string[]} */
      const lines = file.code.split("\n");
      const table = lines.map((line, index) => {
        const origin = map.findEntry(index, line.length);
        if (!("originalSource" in origin) || origin.generatedLine !== index) return "";
        const isAuthors = !origin.originalSource.startsWith(".banister");
        return isAuthors ? `${origin.originalSource}:${origin.originalLine + 1}` : "";
      });
      file.code += `\nglobalThis.banisterOrigins = ${JSON.stringify(["", ...table])};\n`;
    }
  },
};

export default {
  external: [/^banister:/],
  resolve: {
    alias: {
      "banister-project/plugin": resolve(project, "plugin.js"),
      "banister-project/manifest": resolve(here, "manifest.json"),
      "banister/host": resolve(here, "host.js"),
      banister: resolve(here, "index.js"),
    },
  },
  plugins: [origins],
  // jco rewrites a file with `\p{…}` in a pattern, and loses its lines. That is no fault of its author's.
  /** @type {(level: string, log: { code?: string }, show: (level: string, log: unknown) => void) => void} */
  onLog(level, log, show) {
    if (log.code !== "SOURCEMAP_BROKEN") show(level, log);
  },
  output: {
    sourcemap: "hidden",
    /** @type {(source: string, map: string) => string} */
    sourcemapPathTransform: (source, map) => relative(project, resolve(map, "..", source)),
  },
};
