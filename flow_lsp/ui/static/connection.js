// The socket to the page's server: questions, their answers, and finding the server again.

import { stored } from "view/theme.js";

const TOKEN = "flow.token";
const RETRY_MS = 1000;
const LONGEST_MESSAGE = 8 * 2 ** 20;

/** The connection has gone. What was asked may or may not have been done. */
export class Lost extends Error {
  message = "the server cannot be reached";
}

const hex = (text) =>
  Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Connection {
  #socket = null;
  #waiting = new Map();
  #asked = 0;
  #token = stored("sessionStorage", TOKEN) ?? "";
  #retry;

  /** `onChange` is told `open`, `lost`, `locked` (there is no token) or `refused`. */
  constructor(onChange) {
    this.onChange = onChange;
  }

  async connect(token = this.#token) {
    clearTimeout(this.#retry);
    this.#token = token;
    if (!token) return this.onChange("locked");
    // A page is not told why a socket was refused, so it tries the token first.
    const headers = { Authorization: `Bearer ${token.replace(/[^ -~]/g, "?")}` };
    const response = await fetch("token", { headers }).catch(() => null);
    if (token !== this.#token) return;
    if (response?.status === 401) return this.onChange("refused");
    if (!response?.ok) return this.#lose();
    stored("sessionStorage", TOKEN, token);
    if (this.#socket) return;
    const address = new URL("socket", location.href).href.replace(/^http/, "ws");
    const socket = (this.#socket = new WebSocket(address, ["flow.page.v1", hex(token)]));
    socket.onopen = () => this.onChange("open");
    socket.onclose = () => {
      this.#socket = null;
      this.#lose();
    };
    socket.onmessage = ({ data }) => {
      const { id, result, error } = JSON.parse(data);
      const { resolve, reject } = this.#waiting.get(id) ?? {};
      this.#waiting.delete(id);
      error === undefined ? resolve?.(result) : reject?.(new Error(error));
    };
  }

  #lose() {
    for (const { reject } of this.#waiting.values()) reject(new Lost());
    this.#waiting.clear();
    this.onChange("lost");
    this.#retry = setTimeout(() => this.connect(), RETRY_MS);
  }

  ask = (name, fields = {}) =>
    new Promise((resolve, reject) => {
      if (this.#socket?.readyState !== WebSocket.OPEN) return reject(new Lost());
      const id = ++this.#asked;
      const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
      const message = new TextEncoder().encode(JSON.stringify({ id, ask: name, ...fields }, whole));
      if (message.length > LONGEST_MESSAGE)
        return reject(new Error("it is larger than the limit of 8 MiB"));
      this.#waiting.set(id, { resolve, reject });
      this.#socket.send(message);
    });
}
