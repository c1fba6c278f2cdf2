// The `host` interface of wit/plugin.wit, as componentize-js presents it.
declare module "banister:plugin/host@0.1.0" {
  export type AgentError = { tag: "denied" | "blocked" | "failed"; val?: string };
  export function payload(): string | undefined;
  export function conversation(): string;
  export function getContext(key: string): string | undefined;
  export function setContext(key: string, value: string): void;
  export function runAgent(name: string, input: string): string;
  export class Span {
    constructor(name: string, data: string);
    [dispose: symbol]: () => void;
  }
}

declare module "banister-project/*";
