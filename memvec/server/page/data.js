// What is held for the user, and taking it out or erasing it.

import { call, send, session, signOut } from "./api.js";
import { ask, button, el, field, fill, report } from "./dom.js";
import { count, scopeName } from "./format.js";

async function download() {
  const href = URL.createObjectURL(await (await send("GET", "v1/me/export")).blob());
  el("a", { href, download: `memvec-${session.me.now.slice(0, 10)}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function erase() {
  async function submit({ user }) {
    const erased = await call("POST", "me/erase", { user: user.value });
    const items = [count(erased.memories, "memory", "memories"), count(erased.session_items, "session item"), count(erased.tokens, "token")];
    signOut(`Erased: ${items.join(", ")}. Shared memories that lost your name: ${erased.anonymised}.`);
  }
  const body = [
    el("p", "This cannot be undone. To confirm, type ", el("strong", el("bdi", session.me.identity.user)), "."),
    field("Your user name", el("input", { name: "user", required: true, autocomplete: "off" })),
  ];
  return ask({ title: "Erase my data?", body, label: "Erase my data", danger: true, submit });
}

function figures(stats) {
  const figure = (number, label) => el("li.card", el("b", number.toLocaleString("en")), el("bdi", label));
  return [
    figure(stats.memories, "memories you can read"),
    Object.entries(stats.scopes).map(([scope, number]) => figure(number, scopeName(scope))),
    figure(stats.layers.session ?? 0, "session items"),
  ];
}

export function dataView() {
  const counts = el("ul.figures");
  call("GET", "stats").then((stats) => fill(counts, figures(stats)), report);
  const choice = (title, text, action) => el("section.card.choice", el("div", el("h2", title), el("p.hint", text)), action);
  const element = el(
    ".narrow",
    el("h1", "My data"),
    counts,
    choice(
      "Export",
      "Everything that you can read, with its history and your sessions, as JSON Lines. “memvec import” loads it again.",
      button("", "Export my data", download),
    ),
    choice(
      "Erase",
      "Your personal memories, sessions and tokens are erased, and you are signed out. What you wrote for a team or the org stays, without your name.",
      session.me.access === "write" ? button(".danger", "Erase my data", erase) : el("span.hint", "This token is read-only."),
    ),
  );
  return { element };
}
