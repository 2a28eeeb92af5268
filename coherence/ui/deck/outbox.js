// Talking to the server. A judgement is written to the browser's storage before anything else
// happens, and leaves it only when the server says that it is saved.

class Refusal extends Error {}

const ACCESS_ENDED = "Your invitation has expired or been revoked. Ask the workspace's owner for a new link.";

// A name counts from the moment it is on screen, which is before Streamlit has heard of it.
function raterNow(data) {
  const typed = document.querySelector(".st-key-co-rater input")?.value;
  return typed === undefined ? data.rater : typed.trim().replace(/\s+/g, " ") || data.actor;
}

// `ended(why)` is called when the server will take no more judgements from this screen.
function caller(data, ended) {
  return async (route, body = {}) => {
    const response = await fetch(routeUrl(`${data.api}/${route}`), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ rater: data.rater, ...body }),
      signal: AbortSignal.timeout(20000),
    });
    if (response.ok) return response.json();
    const { error = ACCESS_ENDED } = await response.json().catch(() => ({}));
    // Streamlit would cover the reason with its own "Connection failed with status 401".
    if (response.status === 401) document.head.append(el("style", {}, ".stDialog { display: none !important; }"));
    if ([401, 403, 410].includes(response.status)) ended(error);
    throw response.status === 400 ? new Refusal(error) : new Error(`The server answered ${response.status}.`);
  };
}

function newToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

class Outbox {
  // `changed(savedTokens)` is called whenever what is pending, or why, has changed.
  constructor(data, call, changed) {
    // An entry has a key of its own, so that two tabs never overwrite each other's.
    this.prefix = `coherence ${data.identity} `;
    this.call = call;
    this.data = data;
    this.changed = changed;
    this.unstored = new Map();
    this.clock = 0;
    this.offline = false;
    this.refusal = null;
    this.refused = new Set();
    this.timer = setInterval(() => this.send(), 1000);
    this.warn = (event) => this.unstored.size && event.preventDefault();
    window.addEventListener("beforeunload", this.warn);
    this.send();
  }

  keys() {
    const stored = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    return [...stored, ...this.unstored.keys()].sort();
  }

  read(key) {
    return JSON.parse(this.unstored.get(key) ?? localStorage.getItem(key));
  }

  pending() {
    return this.keys().map((key) => this.read(key)).filter(Boolean);
  }

  add(fields) {
    const entry = { token: newToken(), rater: raterNow(this.data), ...fields };
    this.clock = Math.max(Date.now(), this.clock + 1);
    const key = `${this.prefix}${this.clock} ${entry.token}`;
    try {
      localStorage.setItem(key, JSON.stringify(entry));
    } catch {
      this.unstored.set(key, JSON.stringify(entry));
    }
    if (!this.offline) setTimeout(() => this.send());
    return entry;
  }

  send() {
    this.sending ??= this.flush().finally(() => (this.sending = null));
    return this.sending;
  }

  async flush() {
    for (let keys = this.keys(); keys.length && !this.closed; keys = this.keys()) {
      const batch = keys.slice(0, 200);
      let reply;
      try {
        reply = await this.call("save", { entries: batch.map((k) => this.read(k)).filter(Boolean) });
      } catch {
        this.offline = true;
        return this.changed([]);
      }
      this.offline = false;
      this.refusal = Object.values(reply.refused)[0] ?? this.refusal;
      for (const token of Object.keys(reply.refused)) this.refused.add(token);
      for (const key of batch) {
        localStorage.removeItem(key);
        this.unstored.delete(key);
      }
      this.changed(reply.saved);
    }
    // Another tab may have sent what this one was showing as pending.
    if (this.shown) this.changed([]);
  }

  // `caveat` stands in the place of "All saved", when that would mislead.
  badge(caveat) {
    const count = (this.shown = this.keys().length);
    let [tone, text] = caveat ? ["co-wrong", caveat] : ["co-right", "✓ All saved"];
    if (count) [tone, text] = ["", `Saving ${count}…`];
    if (count && this.offline) [tone, text] = ["co-wrong", `${count} not saved yet: waiting for the server`];
    if (!count && this.refusal) [tone, text] = ["co-wrong", `Not saved: ${this.refusal}`];
    return el("span", { class: `co-badge saving ${tone}`, "data-pending": count }, text);
  }

  close() {
    this.closed = true;
    clearInterval(this.timer);
    window.removeEventListener("beforeunload", this.warn);
  }
}
