// Keeps a session's page current. The server does all the rendering: this fetches the address in
// main's data-poll, replaces each [data-swap] that has changed and adds to each [data-append].
// The pages work without it, by reloading.
"use strict";

const main = document.querySelector("main");
const quickest = 1000;
const slowest = 5000;
// Past this many rows a page stops growing, and its link to the next page takes over.
const maxRows = 5000;
let pause = quickest;

function poll() {
  if (document.hidden) {
    document.addEventListener("visibilitychange", poll, { once: true });
    return;
  }
  // Unlike fetch, this parses the answer, so no text ever becomes markup here.
  const request = new XMLHttpRequest();
  request.open("GET", main.dataset.poll);
  request.responseType = "document";
  request.timeout = 60000;
  request.onloadend = () => {
    const failed = request.status === 0 || request.status >= 500;
    const update = request.response?.querySelector("main");
    document.getElementById("offline").hidden = !failed;
    if (failed) {
      setTimeout(poll, slowest);
    } else if (request.status !== 200 || !update) {
      location.reload(); // The server will say why.
    } else {
      show(update);
    }
  };
  request.send();
}

function show(update) {
  const page = document.documentElement;
  const following = innerHeight + scrollY >= page.scrollHeight - 80;
  let grown = false;
  let rows = 0;
  for (const list of main.querySelectorAll("[data-append]")) {
    const added = update.querySelector("#" + list.id).children;
    grown ||= added.length > 0;
    list.append(...added);
    rows += list.childElementCount;
  }
  for (const part of main.querySelectorAll("[data-swap]")) {
    const fresh = update.querySelector("#" + part.id);
    if (fresh.dataset.swap !== part.dataset.swap) {
      part.dataset.swap = fresh.dataset.swap;
      part.replaceChildren(...fresh.childNodes);
    }
  }
  if (grown && following) scrollTo(0, page.scrollHeight);

  const behind = main.querySelector("a[rel=next]");
  if (update.dataset.poll && !(behind && rows > maxRows)) {
    main.dataset.poll = update.dataset.poll;
    pause = grown ? quickest : Math.min(pause * 1.2, slowest);
    setTimeout(poll, behind ? 0 : pause);
  }
}

if (main.dataset.poll) setTimeout(poll, pause);
