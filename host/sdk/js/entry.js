// The module that jco is given. The bundler's configuration resolves the first two names.

import plugin from "banister-project/plugin";
import manifest from "banister-project/manifest";
import { interfaces } from "./exports.js";

export const { setup, guardrail, tools, hooks } = interfaces(plugin, manifest);
