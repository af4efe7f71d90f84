// Captions and file names are only ever set as text.
import { describe, draw } from "./maps.js";

const AT_ONCE = 4, BUSY_TRIES = 30, TALLEST_REM = 28;
const [choose, files, status, photos, template] =
  ["choose", "files", "status", "photos", "card"].map(id => document.getElementById(id));
const waiting = [];
let sending = 0;

function add(chosen) {
  const cards = [...chosen].map(file => {
    const card = template.content.firstElementChild.cloneNode(true);
    card.querySelector("h2").textContent = file.name;
    waiting.push([file, card]);
    return card;
  });
  photos.prepend(...cards);
  status.textContent = cards.length
    ? `Captioning ${cards.length} ${cards.length === 1 ? "photo" : "photos"}…`
    : "That held no photo file. Save the picture, or copy the picture itself, and try again.";
  sendMore();
}

function sendMore() {
  while (sending < AT_ONCE && waiting.length) {
    sending++;
    caption(...waiting.shift()).finally(() => {
      sending--;
      sendMore();
    });
  }
}

async function caption(file, card) {
  const message = card.querySelector(".message");
  message.textContent = "Captioning…";
  try {
    const answer = await ask(file);
    show(card, answer, file.name);
    status.textContent = `${file.name}: ${answer.caption}`;
  } catch (error) {
    card.classList.add("failed");
    message.textContent = error.message;
    status.textContent = `${file.name}: ${error.message}`;
  }
  card.removeAttribute("aria-busy");
}

async function ask(file) {
  for (let tries = 1; ; tries++) {
    const reply = await fetch("explain", { method: "POST", body: file }).catch(() => {
      throw new Error("It could not be sent. Check that it is a file, and that the server still runs.");
    });
    const answer = await reply.json().catch(() => ({ error: `The server answered ${reply.status}.` }));
    if (!answer.error) return answer;
    if (reply.status !== 503 || tries === BUSY_TRIES) throw new Error(answer.error);
    await new Promise(resume => setTimeout(resume, 1000));
  }
}

function show(card, answer, name) {
  const [picture, image, canvas, line, message, actions, shown, copy] =
    [".picture", "img", "canvas", ".words", ".message", ".actions", "input", ".copy"]
      .map(part => card.querySelector(part));
  image.onload = () => {
    picture.style.maxWidth = `${TALLEST_REM * image.naturalWidth / image.naturalHeight}rem`;
  };
  image.src = answer.picture;
  image.alt = answer.caption;
  line.setAttribute("aria-label", `Words of the caption of ${name}`);

  const places = answer.attention.map(weights => describe(weights, answer.boxes));
  const words = answer.words.map((word, number) => {
    const button = document.createElement("button");
    button.textContent = word;
    button.setAttribute("aria-label", `${word}: ${places[number]}`);
    button.onmouseenter = button.onfocus = button.onclick = () => select(number);
    button.onkeydown = event => step(event, number);
    line.append(button, " ");
    return button;
  });

  // The caption is one stop for Tab, and the arrow keys move within it.
  function select(chosen) {
    words.forEach((button, number) => {
      button.setAttribute("aria-pressed", number === chosen);
      button.tabIndex = number === chosen ? 0 : -1;
    });
    draw(canvas, answer.attention[chosen], answer.boxes, answer.grid);
    message.textContent = `For “${answer.words[chosen]}” it ${places[chosen]}.`;
  }

  function step(event, from) {
    const forward = getComputedStyle(line).direction === "rtl" ? -1 : 1;
    const to = { ArrowRight: from + forward, ArrowLeft: from - forward, Home: 0, End: words.length - 1 };
    if (event.key in to && !event.altKey && !event.metaKey) {
      event.preventDefault();
      words[to[event.key]]?.focus();
    }
  }

  shown.onchange = () => { canvas.hidden = !shown.checked; };
  copy.hidden = !navigator.clipboard;
  copy.setAttribute("aria-label", `Copy caption of ${name}`);
  copy.onclick = () => navigator.clipboard.writeText(answer.caption).then(
    () => { status.textContent = `Copied: ${answer.caption}`; },
    () => { status.textContent = "The browser did not allow copying."; },
  );
  picture.hidden = line.hidden = actions.hidden = false;
  const peaks = answer.attention.map(weights => Math.max(...weights));
  select(peaks.indexOf(Math.max(...peaks)));
}

choose.onclick = () => files.click();
files.onchange = () => {
  if (files.files.length) add(files.files);
  files.value = "";  // So that the same file can be chosen again.
};
document.addEventListener("paste", event => add(event.clipboardData.files));
document.addEventListener("dragover", event => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
document.addEventListener("drop", event => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  add(event.dataTransfer.files);
});
