// The host starts Node.js with this, so that a script can import the SDK without installing it.

import * as modules from "node:module";

import { resolve } from "./resolve.mjs";

// The older way needs a thread of its own.
if ("registerHooks" in modules && typeof modules.registerHooks === "function") {
  modules.registerHooks({ resolve });
} else {
  modules.register("./resolve.mjs", import.meta.url);
}
