// Makes this process's servers listen on a free port of loopback, and print the address.
// It is preloaded into Portkey, which listens on every interface and has no option for that.

import { Server } from "node:net";

/** @type {(this: Server, port: number, host: string, ready: () => void) => Server} */
const listen = Server.prototype.listen;

/** @param {any[]} options */
Server.prototype.listen = function (...options) {
  return listen.call(this, 0, "127.0.0.1", () => {
    const { address, port } = /** @type {import("node:net").AddressInfo} */ (this.address());
    console.log(`listening on ${address}:${port}`);
    options.find((option) => typeof option === "function")?.();
  });
};
