// Keeps what is on screen fresh. A page asks for its data each time that it is drawn. Each source
// then refreshes by itself, so a slow one holds up no other, until a drawing no longer asks for it.

const REFRESH_MS = 2000;
/** A changed question waits this long, in case more is being typed. */
const SETTLE_MS = 120;

/**
 * @template T
 * @typedef {object} Watched
 * @property {T} [data] The last answer, which outlives an error.
 * @property {number} [heard] When it came.
 * @property {Error} [error]
 * @property {boolean} outdated Whether `data` answers an earlier question.
 */

/**
 * @template T
 * @typedef {(signal: AbortSignal, previous: T | undefined) => Promise<T>} Ask
 */

/** @template T */
class Source {
  /** @type {Watched<T>} */
  seen = { outdated: false };
  question = "";
  #asking = new AbortController();
  #timer = 0;

  /** @param {Ask<T>} ask */
  constructor(ask) {
    this.ask = ask;
  }

  /** @param {string} question */
  change(question) {
    const delay = this.question ? SETTLE_MS : 0;
    this.question = question;
    this.seen = { data: this.seen.data, outdated: true };
    this.askIn(delay);
  }

  /** @param {number} delay */
  askIn(delay) {
    this.stop();
    this.#timer = setTimeout(() => this.#refresh(), delay);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#asking.abort();
  }

  async #refresh() {
    this.#asking = new AbortController();
    const { signal } = this.#asking;
    const { data: last, heard, outdated } = this.seen;
    const previous = outdated ? undefined : last;
    const seen = await this.ask(signal, previous).then(
      (data) => ({ data, heard: Date.now(), outdated: false }),
      (error) => ({ data: previous, heard, error, outdated: false }),
    );
    if (signal.aborted) return;
    this.seen = seen;
    this.#timer = setTimeout(() => paused || document.hidden || this.#refresh(), REFRESH_MS);
    redraw();
  }
}

/** @type {Map<string, Source<unknown>>} */
const sources = new Map();
const wanted = new Set();
let draw = () => {};
let paused = false;

/**
 * @template T
 * @param {string} name Says what the data is for. When its `question` changes, the old answer stays
 *   on screen until there is a new one.
 * @param {string} question
 * @param {Ask<T>} ask
 * @returns {Watched<T>}
 */
export function watch(name, question, ask) {
  const source = /** @type {Source<T> | undefined} */ (sources.get(name)) ?? new Source(ask);
  sources.set(name, /** @type {Source<unknown>} */ (source));
  wanted.add(name);
  source.ask = ask;
  if (source.question !== question) source.change(question);
  return source.seen;
}

export function redraw() {
  wanted.clear();
  draw();
  forgetAllBut((name) => wanted.has(name));
}

/** @param {(name: string) => boolean} keep */
export function forgetAllBut(keep) {
  for (const [name, source] of sources) {
    if (keep(name)) continue;
    source.stop();
    sources.delete(name);
  }
}

export function refreshNow() {
  for (const source of sources.values()) source.askIn(0);
}

export const isPaused = () => paused;

export function togglePause() {
  paused = !paused;
  if (!paused) refreshNow();
  redraw();
}

/** @param {() => void} drawing */
export function start(drawing) {
  draw = drawing;
  document.addEventListener("visibilitychange", () => paused || document.hidden || refreshNow());
  redraw();
}
