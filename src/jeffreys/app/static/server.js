// Talking to the server. Edits go one at a time, each against the revision that the last one gave.

import { h, language, t, toast } from "./dom.js";

/** It sends "change" after an edit, and "reset" when the whole page must be drawn anew. */
export const store = Object.assign(new EventTarget(), {
  revision: 0,
  study: null,
  pending: 0,
  lost: false,
});
const announce = (name) => store.dispatchEvent(new Event(name));
const unreachable = () => ({ problem: { text: t("unreachable"), fields: [], fixes: [] } });

async function post(path, body, { signal, query } = {}) {
  const address = `${path}?${new URLSearchParams({ lang: language, ...query })}`;
  try {
    const content = body instanceof Blob ? body : JSON.stringify(body);
    const response = await fetch(address, { method: "POST", body: content, signal });
    if (!response.ok) throw new Error(response.statusText);
    store.lost = false;
    return response;
  } catch (error) {
    if (signal?.aborted) throw error;
    store.lost = true;
    announce("change");
    return Response.json(unreachable());
  }
}

export const view = async (name, body = {}) => (await post(`view/${name}`, body)).json();

export async function load() {
  const { revision, study, problem } = await view("state");
  if (problem) toast(problem.text, { seconds: 20 });
  else Object.assign(store, { revision, study });
  announce("reset");
}

let queue = Promise.resolve();
let resets = 0;

function enqueue(send) {
  const since = resets;
  store.pending++;
  announce("change");
  queue = queue.then(async () => {
    // An edit that was made on an outdated page must not reach another analysis.
    const answer = since === resets ? await (await send()).json() : { problem: { outdated: true } };
    store.pending--;
    if (!answer.problem) Object.assign(store, { revision: answer.revision, study: answer.study });
    else if (answer.problem.outdated && since === resets) await outdated(answer.problem);
    announce("change");
    return answer;
  });
  return queue;
}

async function outdated(problem) {
  toast(problem.text, { seconds: 10 });
  await load();
  resets++;
}

/** `body` may be a function, which is called when the edit's turn has come. */
export function edit(name, body = {}) {
  const content = () => ({
    ...(typeof body === "function" ? body() : body),
    revision: store.revision,
  });
  return enqueue(() => post(`edit/${name}`, content()));
}

/** A function that sends this edit. Calls that come while it waits its turn are merged into it. */
export function mergingEdit(name, body) {
  let waiting;
  function latest() {
    waiting = null;
    return body();
  }
  return () => (waiting ??= edit(name, latest));
}

export function upload(file, add) {
  const query = () => ({ name: file.name, revision: store.revision, ...(add && { add }) });
  return enqueue(() => post("upload", file, { query: query() }));
}

/** Show an edit's refusal, or else the place that it names. True if it succeeded. */
export async function follow(edited, place) {
  const { problem, ...answer } = await edited;
  if (problem) {
    if (!problem.outdated) toast(problem.text, { seconds: 12 });
    return false;
  }
  if ((place ??= answer.place)) history.pushState(null, "", `#${encodeURI(place)}`);
  announce("reset");
  return true;
}

/** The pieces of a job, as they come. Aborting the signal stops it. */
export async function* job(name, body, signal) {
  while (store.pending) await queue;
  const revision = store.revision;
  const response = await post(`job/${name}`, { ...body, revision }, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let done, value; !done;) {
    ({ done, value = "\n" } = await reader.read());
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const piece of lines.filter(Boolean).map((line) => JSON.parse(line))) {
      signal.throwIfAborted();
      if (!piece.problem?.outdated) yield piece;
      else if (store.pending || revision !== store.revision) yield* job(name, body, signal);
      else await outdated(piece.problem);
    }
  }
}

/** Run a job that makes a file, and give its name and address. A message offers to cancel it. */
export async function made(name, body) {
  const control = new AbortController();
  const hide = toast(t("preparing"), {
    seconds: Infinity,
    action: [t("cancel"), () => control.abort()],
  });
  try {
    for await (const piece of job(name, body, control.signal)) {
      if (piece.problem) toast(piece.problem.text, { seconds: 15 });
      if (piece.download) return { name: piece.name, address: `download/${piece.download}` };
    }
  } catch {
    if (!control.signal.aborted) toast(t("unreachable"), { seconds: 15 });
  } finally {
    hide();
  }
}

export async function download(name, body) {
  const file = await made(name, body);
  if (file) h("a", { href: file.address, download: file.name }).click();
}

addEventListener("beforeunload", (event) => store.pending && event.preventDefault());
