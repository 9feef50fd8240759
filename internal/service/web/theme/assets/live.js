// Keeps a page current. The server does all the rendering: this fetches the address in main's data-poll,
// replaces each [data-swap] that has changed and adds to each [data-append]. A page with no more news asks at
// data-watch whether it may still be shown. The pages work without it, by reloading.
"use strict";

const main = document.querySelector("main");
const quickest = 1000;
const slowest = 5000;
const watchEvery = 10000;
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
  request.open("GET", main.dataset.poll ?? main.dataset.watch);
  request.responseType = main.dataset.poll ? "document" : "text";
  request.timeout = 60000;
  request.onloadend = () => {
    const failed = request.status === 0 || request.status >= 500;
    const update = main.dataset.poll && request.response?.querySelector("main");
    document.getElementById("offline")?.toggleAttribute("hidden", !failed);
    if (failed) {
      setTimeout(poll, slowest);
    } else if (request.status === 204) {
      setTimeout(poll, watchEvery);
    } else if (request.status !== 200 || !update) {
      leave();
    } else if (!new URL(request.responseURL).searchParams.has("poll")) {
      location.replace(request.responseURL); // Another session has taken the viewer's request.
    } else {
      show(update);
    }
  };
  request.send();
}

// leave has the server say why the page may no longer be shown. Only a message that was being written stays.
function leave() {
  const draft = document.getElementById("text");
  if (!draft?.value) {
    location.replace(location.pathname + location.search);
    return;
  }
  const notice = document.createElement("p");
  notice.className = "notice wrong";
  notice.textContent = "You are signed out, or can no longer see this session. Copy your message, and load the page again.";
  main.replaceChildren(notice, draft);
}

// append returns whether the list has grown. A result goes under its call, and an item takes the place of one with its key.
function append(list, items) {
  for (const item of items) {
    const { call, key } = item.dataset;
    const own = item.classList.contains("stray") && [...list.children].findLast((other) => other.dataset.call === call);
    if (key) [...list.children].find((other) => other.dataset.key === key)?.remove();
    if (own) {
      item.classList.toggle("stray", own.classList.contains("stray"));
      own.after(item);
    } else {
      list.append(item);
    }
  }
  return items.length > 0;
}

// swap keeps the focus, what was unfolded, and a form in which somebody has begun to write.
function swap(part, fresh) {
  const same = fresh.dataset.swap === part.dataset.swap && fresh.textContent === part.textContent;
  if (same || part.querySelector("textarea")?.value) return;
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const twin = (old) => [...part.querySelectorAll(old.tagName)].find((other) => other.id === old.id && other.textContent === old.textContent);
  const folds = [...part.querySelectorAll("details > summary")];
  part.dataset.swap = fresh.dataset.swap;
  part.replaceChildren(...fresh.childNodes);
  for (const old of folds) twin(old)?.parentElement.toggleAttribute("open", old.parentElement.open);
  if (focused) {
    part.tabIndex = -1;
    (twin(focused) ?? part).focus({ preventScroll: true });
  }
}

function show(update) {
  const page = document.documentElement;
  const following = scrollY > 0 && innerHeight + scrollY >= page.scrollHeight - 80 && !document.activeElement.matches("input, textarea");
  let grown = false;
  let rows = 0;
  for (const list of main.querySelectorAll("[data-append]")) {
    grown = append(list, [...update.querySelector("#" + list.id).children]) || grown;
    rows += list.childElementCount;
  }
  for (const part of main.querySelectorAll("[data-swap]")) swap(part, update.querySelector("#" + part.id));
  if (grown && following) scrollTo(0, page.scrollHeight);

  const behind = grown && main.querySelector("#end a[rel=next]");
  if (update.dataset.poll && !(behind && rows > maxRows)) {
    main.dataset.poll = update.dataset.poll;
    pause = grown ? quickest : Math.min(pause * 1.2, slowest);
    setTimeout(poll, behind ? 0 : pause);
  } else {
    delete main.dataset.poll;
    setTimeout(poll, watchEvery);
  }
}

// A page that Back brings out of the browser's memory would have a later filter over its rows, and may be a signed-out viewer's.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  for (const form of main.querySelectorAll("form.filters")) form.reset();
  if (!document.getElementById("text")?.value) location.reload();
});

setTimeout(poll, main.dataset.poll ? pause : watchEvery);
